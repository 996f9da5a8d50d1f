"""The labelled maps of WM-811K as the TensorFlow data set `wm811k`. Importing this module registers it."""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from wafer_jax.errors import InputError
from wafer_jax.files.file import blaming
from wafer_jax.files.frame_pickle import is_pickle
from wafer_jax.files.unpack import open_file
from wafer_jax.training.tensorflow import import_tensorflow
from wafer_jax.wafer.formats import wm811k_pickle
from wafer_jax.wafer.map import PATTERNS, WaferMap
from wafer_jax.wafer.wm811k_labels import split_labelled

URL = "http://mirlab.org/dataset/public/MIR-WM811K.zip"

_COPIES = ("MIR-WM811K.zip", "WM811K.pkl", "LSWMD.pkl", "LSWMD.pkl.zip")
_DETAILS = ("lot", "wafer", "official_split")
_CITATION = """Ming-Ju Wu, Jyh-Shing Roger Jang and Jui-Long Chen, "Wafer Map Failure Pattern Recognition and
Similarity Ranking for Large-Scale Data Sets", IEEE Transactions on Semiconductor Manufacturing 28(1), 2015.
MIR-WM811K: Dataset for wafer map failure pattern recognition, 2015, http://mirlab.org/dataset/public/"""


class _OfflineInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """Google's bucket does not hold this data set, and asking it stalls a machine that is offline."""


class Wm811k(tfds.core.GeneratorBasedBuilder):
    """One split, `labelled`. The metadata count the unlabelled rows."""

    VERSION = tfds.core.Version("1.0.0")
    MANUAL_DOWNLOAD_INSTRUCTIONS = f"To skip the download, put one of {', '.join(_COPIES)} in `manual_dir`."

    def _info(self) -> tfds.core.DatasetInfo:
        features = {
            "cells": tfds.features.Tensor(shape=(None, None), dtype=np.uint8, encoding="zlib"),
            "label": tfds.features.ClassLabel(names=PATTERNS),
            "row": np.int64,
        } | dict.fromkeys(_DETAILS, np.str_)
        return _OfflineInfo(
            builder=self,
            description="Wafer maps (0 no die, 1 pass, 2 fail) labelled by failure pattern.",
            features=tfds.features.FeaturesDict(features),
            supervised_keys=("cells", "label"),
            homepage="http://mirlab.org/dataset/public/",
            citation=_CITATION,
            metadata=tfds.core.MetadataDict(),
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        try:
            copies = [Path(dl_manager.manual_dir, name) for name in _COPIES]
        except AssertionError:  # how TFDS says that the folder is missing or empty
            copies = []
        copy = next((path for path in copies if path.exists()), None)
        archive = copy or Path(dl_manager.download(URL))
        try:
            wafers, self.info.metadata["unlabelled"] = split_labelled(_rows(archive))
        except InputError:
            if not copy:
                # Or TFDS would offer the same bad download for ever. It keeps a record beside the file.
                for path in archive.parent.glob(f"{archive.name}*"):
                    path.unlink()
            raise
        return {"labelled": self._generate_examples(wafers)}

    def _generate_examples(self, wafers: list[WaferMap]) -> Iterator[tuple[int, dict[str, Any]]]:
        for wafer in wafers:
            details = {name: getattr(wafer, name) or "" for name in _DETAILS}
            yield wafer.index, {"cells": wafer.cells, "label": wafer.label, "row": wafer.index, **details}


def _rows(archive: Path) -> Iterator[WaferMap]:
    for file in open_file(archive):
        if is_pickle(file.head):
            with blaming(file.name):
                yield from wm811k_pickle.read(file)
            return
    raise InputError(f"{archive}: holds no WM-811K pickle")


def load(data_dir: Path) -> tuple[list[WaferMap], int]:
    """The labelled maps and the number of unlabelled rows, prepared in `data_dir` on first use."""
    import_tensorflow()
    builder = Wm811k(data_dir=data_dir)
    manual_dir = data_dir / "downloads" / "manual"
    try:
        # TFDS reports progress on stdout, which is for results.
        with redirect_stdout(sys.stderr):
            builder.download_and_prepare(
                download_config=tfds.download.DownloadConfig(manual_dir=manual_dir, try_download_gcs=False)
            )
    except (OSError, tfds.download.DownloadError) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise InputError(
            f"wm811k: could not fetch and prepare {URL} ({cause}); put a copy of it in {manual_dir}"
        ) from error
    wafers = [
        WaferMap(
            example["cells"],
            source="wm811k",
            index=int(example["row"]),
            label=PATTERNS[example["label"]],
            **{name: example[name].decode() or None for name in _DETAILS},
        )
        for example in builder.as_dataset(split="labelled").as_numpy_iterator()
    ]
    return sorted(wafers, key=lambda wafer: wafer.index), builder.info.metadata["unlabelled"]
