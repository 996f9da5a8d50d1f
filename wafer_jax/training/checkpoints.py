"""A run's resumable state, in Orbax."""

import logging
import os
import re
from pathlib import Path
from typing import Any

import jax
import orbax.checkpoint as ocp

from wafer_jax.errors import InputError


class Checkpoints:
    """The latest arrays and progress of one run. A save that is cut short leaves the one before it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        for noisy in ("absl", "asyncio", "concurrent.futures"):  # they repeat what is raised
            logging.getLogger(noisy).setLevel(logging.CRITICAL)
        options = ocp.CheckpointManagerOptions(
            max_to_keep=1, cleanup_tmp_directories=True, enable_async_checkpointing=False
        )
        self._manager = ocp.CheckpointManager(folder.resolve(), options=options)

    def save(self, epoch: int, arrays: Any, progress: dict[str, Any]) -> None:
        """Every host must call this."""
        parts = ocp.args.Composite(arrays=ocp.args.StandardSave(arrays), progress=ocp.args.JsonSave(progress))
        try:
            self._manager.save(epoch, args=parts)
        except ValueError as error:  # how TensorStore reports a full disk
            if not (code := re.search(r"os_error_code='(\d+)'", str(error))):
                raise
            raise OSError(int(code[1]), os.strerror(int(code[1])), str(self._folder)) from error

    def restore(self, like: Any) -> tuple[Any, dict[str, Any]] | None:
        """The latest save, if any, on the devices of `like`, whatever devices wrote it."""
        if (epoch := self._manager.latest_step()) is None:
            return None
        target = jax.tree.map(ocp.utils.to_shape_dtype_struct, like)
        parts = ocp.args.Composite(arrays=ocp.args.StandardRestore(target), progress=ocp.args.JsonRestore())
        try:
            restored = self._manager.restore(epoch, args=parts)
        except Exception as error:  # Orbax raises even the bare class
            raise InputError(f"{self._folder} is damaged, or of another release: delete it to start again") from error
        return restored["arrays"], restored["progress"]
