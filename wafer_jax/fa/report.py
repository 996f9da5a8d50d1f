"""The gallery that `fa label` and `fa find` write."""

import io
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from wafer_jax.evaluation.page import data_uri, failure_notices, render_page
from wafer_jax.fa.images import Picture, read_images

MOST_IMAGES, _SIZE = 2000, 128


def thumbnail(pixels: np.ndarray) -> str:
    """A picture for a page."""
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "JPEG", quality=80)
    return data_uri(buffer.getvalue(), "image/jpeg")


def gallery(rows: Sequence[dict[str, Any]], failures: Sequence[str]) -> str:
    """Counts of all, and pictures in the rows' order: of many, the flagged ones first and then a random sample."""
    notices, chance = failure_notices(failures), random.Random(0)
    chosen = sorted(sorted(range(len(rows)), key=lambda i: (not rows[i]["review"], chance.random()))[:MOST_IMAGES])
    if len(chosen) < len(rows):
        notices.append(f"The gallery shows {len(chosen):,} of {len(rows):,}: flagged images, then a random sample.")
    named = [{**row, "method": row["method"] or row["filed"] or "unlabelled"} for row in rows]
    pictures = read_images((Path(rows[i]["path"]) for i in chosen), _SIZE)
    images = [
        {**named[i], "name": Path(rows[i]["path"]).name, "picture": thumbnail(picture.pixels)}
        for i, picture in zip(chosen, pictures, strict=True)
        if isinstance(picture, Picture)
    ]
    flagged = Counter(row["method"] for row in named if row["review"])
    return render_page(
        "images.html",
        title=f"Failure-analysis images: {len(rows):,}, {flagged.total():,} to review",
        notices=notices,
        counts=[(name, count, flagged[name]) for name, count in Counter(r["method"] for r in named).most_common()],
        images=images,
    )
