"""The paper's network in Keras on TensorFlow, as the paper ran it, with oneDNN on."""

from typing import Any

import keras
import tensorflow as tf

from benchmarks.harness import AbsentError, Work
from benchmarks.inputs import CLASSES, generated_batch


def dcnn(classes: int, size: int, l2: float = 0.0) -> keras.Model:
    """Weights come in the order of ours."""
    layers = [keras.Input((size, size, 3))]
    for stage in range(6):
        options = {"padding": "same", "activation": "relu", "kernel_initializer": "he_uniform"}
        layers += [
            keras.layers.Conv2D(16 << stage, 3, kernel_regularizer=keras.regularizers.L2(l2), **options) for _ in "ab"
        ]
        layers.append(keras.layers.MaxPooling2D())
    hidden = [keras.layers.Dense(512, "relu"), keras.layers.Dropout(0.5), keras.layers.Dense(512, "relu")]
    return keras.Sequential([*layers, keras.layers.Flatten(), *hidden, keras.layers.Dense(classes)])


def _set_up(recipe: dict[str, Any], gpu: bool) -> tuple[keras.Model, Any, Any]:
    if gpu and not tf.config.list_physical_devices("GPU"):
        raise AbsentError("this TensorFlow has no GPU support")
    images, labels = generated_batch(recipe["batch_size"], recipe["image_size"])
    return dcnn(CLASSES, recipe["image_size"], recipe["l2"]), tf.cast(images, tf.float32), tf.constant(labels)


def training(recipe: dict[str, Any], steps: int, gpu: bool) -> Work:
    """`steps` steps on one batch."""
    network, images, labels = _set_up(recipe, gpu)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    network.compile(keras.optimizers.Adam(recipe["learning_rate"]), loss)

    def work() -> None:
        for _ in range(steps):
            network.train_on_batch(images, labels)

    return work


def inference(recipe: dict[str, Any], steps: int, gpu: bool) -> Work:
    """Logits for `steps` batches."""
    network, images, _ = _set_up(recipe, gpu)
    logits = tf.function(network, jit_compile=gpu)

    def work() -> None:
        [logits(images) for _ in range(steps)][-1].numpy()

    return work
