"""Labelling image files the usual way: a DataLoader into a ResNet-18 at 224 px."""

import csv
import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps

from benchmarks.harness import Work
from benchmarks.peers.torch_work import DEVICE, network_for
from wafer_jax.machine import usable_cores


class _Files(torch.utils.data.Dataset[np.ndarray]):
    def __init__(self, paths: list[Path], size: int) -> None:
        self.paths, self.size = paths, (size, size)

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> np.ndarray:
        with Image.open(self.paths[index]) as image:
            image.draft("RGB", self.size)
            return np.array(ImageOps.fit(image.convert("RGB"), self.size, Image.Resampling.BILINEAR))


def label(manifest: str, recipe: dict[str, Any]) -> Work:
    """From a manifest's files to a CSV of classes."""

    def work() -> None:
        with Path(manifest).open(encoding="utf-8") as file:
            paths = [Path(manifest).parent / row["path"] for row in csv.DictReader(file)]
        network, logits = network_for("fusion", recipe, compiled=False)
        network.eval()
        files, workers = _Files(paths, recipe["image_size"]), min(8, usable_cores() // 2)
        loader = torch.utils.data.DataLoader(
            files, 16, num_workers=workers, multiprocessing_context="fork" if workers else None
        )
        with open(os.devnull, "w") as nowhere, torch.inference_mode():  # noqa: PTH123
            for images in loader:
                confidence, method = logits(images.to(DEVICE).permute(0, 3, 1, 2)).softmax(1).max(1)
                csv.writer(nowhere).writerows(zip(method.tolist(), confidence.tolist(), strict=True))

    return work
