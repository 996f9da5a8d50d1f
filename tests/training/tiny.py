"""A network and data small enough to train in a moment. As a program, it trains in a process of its own."""

import sys
import time
from dataclasses import replace
from pathlib import Path

import flax.linen as nn
import jax
import numpy as np

from wafer_jax.models.layers import BatchNorm, Conv
from wafer_jax.training.devices import join_hosts
from wafer_jax.training.feed import Examples
from wafer_jax.training.loop import Session, train
from wafer_jax.training.recipe import Recipe
from wafer_jax.wafer.augment import turn_and_flip

RECIPE = Recipe("adam", 0.02, batch_size=8, epochs=4, image_size=6, one_cycle=True, augment=True)


class Tiny(nn.Module):
    @nn.compact
    def __call__(self, x, train=False):
        x = nn.relu(BatchNorm()(Conv(4, (3, 3), use_bias=False)(x / 255), train)).mean((1, 2))
        return nn.Dense(3)(nn.Dropout(0.1, deterministic=not train)(x))


def examples(count, seed=0):
    """The class is the brightest channel."""
    rng, labels = np.random.default_rng(seed), np.arange(count, dtype=np.int32) % 3
    images = rng.integers(0, 150, (count, 6, 6, 3)) + 100 * np.eye(3)[labels][:, None, None]
    return Examples(images.astype(np.uint8), labels)


def run(session=None, **changes):
    recipe, session = replace(RECIPE, **changes), session or Session()
    return train(Tiny(), recipe, examples(60), examples(21, 1), seed=0, augment=turn_and_flip, session=session)


def flat(trained):
    """The losses, then the weights."""
    losses = [epoch[name] for epoch in trained.history for name in ("loss", "validation_loss")]
    return np.concatenate([losses, *map(np.ravel, jax.tree.leaves(trained.variables))])


if __name__ == "__main__":
    folder, feed, pause = Path(sys.argv[1]), sys.argv[2], float(sys.argv[3])

    def on_progress(done, total, history):
        print(len(history), jax.device_count(), flush=True)
        time.sleep(pause)

    join_hosts()
    trained = run(Session(folder / "checkpoints", feed, 0, on_progress))
    if not jax.process_index():
        np.save(folder / "result.npy", flat(trained))
