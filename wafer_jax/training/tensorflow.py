"""TensorFlow as a data library: silent, and off the accelerators that JAX needs."""

import functools
import os
from types import ModuleType


@functools.cache
def import_tensorflow() -> ModuleType:
    """Import TensorFlow, which takes seconds, at the moment that it is needed."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # when on, it says so whatever the log level
    for pool in ("INTEROP", "INTRAOP"):  # the cores are for the training step
        os.environ.setdefault(f"TF_NUM_{pool}_THREADS", "1")
    import tensorflow as tf

    tf.config.set_visible_devices([], "GPU")
    return tf
