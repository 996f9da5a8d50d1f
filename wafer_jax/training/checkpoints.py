"""A run's resumable state, in Orbax."""

import logging
from pathlib import Path
from typing import Any

import jax
import orbax.checkpoint as ocp


class Checkpoints:
    """The latest arrays and progress of one run. A save that is cut short leaves the one before it."""

    def __init__(self, folder: Path) -> None:
        logging.getLogger("absl").setLevel(logging.ERROR)
        options = ocp.CheckpointManagerOptions(
            max_to_keep=1, cleanup_tmp_directories=True, enable_async_checkpointing=False
        )
        self._manager = ocp.CheckpointManager(folder.resolve(), options=options)

    def save(self, epoch: int, arrays: Any, progress: dict[str, Any]) -> None:
        """Every host must call this."""
        parts = ocp.args.Composite(arrays=ocp.args.StandardSave(arrays), progress=ocp.args.JsonSave(progress))
        self._manager.save(epoch, args=parts)

    def restore(self, like: Any) -> tuple[Any, dict[str, Any]] | None:
        """The latest save, if any, on the devices of `like`, whatever devices wrote it."""
        if (epoch := self._manager.latest_step()) is None:
            return None
        target = jax.tree.map(ocp.utils.to_shape_dtype_struct, like)
        parts = ocp.args.Composite(arrays=ocp.args.StandardRestore(target), progress=ocp.args.JsonRestore())
        restored = self._manager.restore(epoch, args=parts)
        return restored["arrays"], restored["progress"]
