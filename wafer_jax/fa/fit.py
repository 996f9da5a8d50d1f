"""The two ways to train: the paper's, of every layer, and a linear head on frozen embeddings."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from wafer_jax.errors import InputError
from wafer_jax.evaluation.folds import fifths, link
from wafer_jax.evaluation.likeness import balanced_sample, novelty
from wafer_jax.evaluation.metrics import Scored, score_names
from wafer_jax.fa.canvas import Decoded, crop_and_flip
from wafer_jax.fa.classifier import Card, Design, FaClassifier, Known, Probe
from wafer_jax.fa.metadata import Encoder
from wafer_jax.fa.records import Messages, Record
from wafer_jax.fa.taxonomy import Taxonomy
from wafer_jax.models.fusion import Inputs
from wafer_jax.training.feed import Examples
from wafer_jax.training.loop import History, Session, train
from wafer_jax.training.pretrained import imagenet_variables, overlay
from wafer_jax.training.recipe import Recipe

PAPER_RECIPE = Recipe("sgd", 0.01, batch_size=100, epochs=20, image_size=224, augment=True, balanced=True)

_PROBE_RECIPE = Recipe("adam", 0.05, 256, 1, 1, one_cycle=True, weight_decay=0.5, balanced=True)
_PROBE_STEPS = 300
_MOST_KNOWN = 8192
_FAMILIAR_SHARE = 0.95


def describe_images(records: Sequence[Record], digests: Sequence[int] | np.ndarray, embeddings: Any = None) -> Known:
    """Methods and groups. A manifest's group, and the copies of an image, make one group."""
    if not records:
        raise InputError("no labelled image could be read")
    keys = [
        [digest, record.group] if record.group else [digest] for record, digest in zip(records, digests, strict=True)
    ]
    embeddings = np.empty((len(records), 0)) if embeddings is None else np.array(embeddings)
    methods = np.array([record.method for record in records])
    return Known(embeddings, methods, link(keys), np.array(digests, np.int64), np.zeros(len(records), np.int32))


def embed(classifier: FaClassifier, records: Sequence[Record], messages: Messages) -> tuple[list[Record], Known]:
    """The records that can be read, and their embeddings."""
    read = [*messages.readable(records, classifier.stream(record.path for record in records))]
    kept = [record for record, _ in read]
    return kept, describe_images(kept, [found.digest for _, found in read], [found.embedding for _, found in read])


def split(images: Known, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows to train on and to test: 80/20 by method, in whole groups. Training has every method."""
    _, labels, counts = np.unique(images.methods, return_inverse=True, return_counts=True)

    def unevenness(fold: np.ndarray) -> float:
        """A large group can put most of a method in one fold."""
        return np.abs(np.bincount(labels[fold], minlength=len(counts)) / counts - 0.2).max()

    tested = np.isin(
        np.arange(len(labels)), min(fifths(labels, images.groups, seed), key=unevenness, default=labels[:0])
    )
    tested &= ~np.isin(images.groups, images.groups[~np.isin(images.methods, images.methods[~tested])])
    return np.flatnonzero(~tested), np.flatnonzero(tested)


def _numbered(methods: np.ndarray) -> tuple[list[str], np.ndarray]:
    classes, labels = np.unique(methods, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"training needs two methods or more, but the images are only of: {', '.join(classes)}")
    return classes.tolist(), labels.astype(np.int32)


def _cells(images: Known) -> np.ndarray:
    """A number for each method in each lesson."""
    classes, labels = _numbered(images.methods)
    return labels + len(classes) * images.lessons


def _remember(card: Card, images: Known, **trained_on: Any) -> tuple[Card, Known]:
    """Keep images of each method from each lesson. An image is familiar if it is as near to them as most are."""
    known = images.take(balanced_sample(_cells(images), _MOST_KNOWN, seed=0))
    distances = novelty(known.embeddings, known.embeddings, known.groups)
    familiar = np.quantile(distances[np.isfinite(distances)], _FAMILIAR_SHARE) if np.isfinite(distances).any() else 0
    counts = dict(sorted(Counter(images.methods.tolist()).items()))
    return replace(card, familiar=float(familiar), trained_on={"images": counts, **trained_on}), known


def with_earlier(base: FaClassifier, images: Known) -> Known:
    """New images after those that `base` keeps. A new label for an old image replaces the old one."""
    if not base.known:
        return images
    old = base.known.take(~np.isin(base.known.digests, images.digests))
    new = images._replace(
        groups=images.groups + base.known.groups.max() + 1, lessons=images.lessons + base.known.lessons.max() + 1
    )
    return Known(*map(np.concatenate, zip(old, new, strict=True)))


def fit_probe(base: FaClassifier, images: Known, seed: int = 0) -> FaClassifier:
    """`base`'s backbone under a new linear head, which sees no metadata."""
    classes, labels = _numbered(images.methods)
    spread = images.embeddings.std(0)
    probe = Probe(images.embeddings.mean(0), spread + 0.3 * spread.mean() + 1e-9)
    # A new lab's few images are repeated, or the old labs' many would outvote them.
    numbers = _cells(images)
    cells = [np.flatnonzero(numbers == number) for number in np.unique(numbers)]
    fewest = max(map(len, cells)) // 4
    rows = np.concatenate([np.resize(cell, max(len(cell), fewest)) for cell in cells])
    epochs = math.ceil(_PROBE_STEPS / math.ceil(len(rows) / _PROBE_RECIPE.batch_size))
    recipe = replace(_PROBE_RECIPE, epochs=epochs, image_size=base.card.image_size)
    examples = Examples(Inputs(None, probe.standardise(images.embeddings)), labels).take(rows)
    linear = Design(None, hidden=(), dropout=0).network(len(classes))
    head = train(linear, recipe, examples, None, seed=seed, session=Session()).variables["params"]["head"]
    design = replace(base.card.design, frozen=True, metadata=False, hidden=(), dropout=0)
    card = Card(design, base.card.image_size, base.card.taxonomy, classes)
    card, known = _remember(card, images, seed=seed, recipe=asdict(recipe))
    backbone = {kind: {"backbone": layers["backbone"]} for kind, layers in base.variables.items()}
    return FaClassifier(card, backbone, known, probe._replace(**head))


def fit_fusion(
    decoded: Decoded,
    rows: np.ndarray,
    design: Design,
    recipe: Recipe,
    taxonomy: Taxonomy,
    *,
    seed: int,
    session: Session,
    weights: Path | None = None,
) -> tuple[FaClassifier, History]:
    """Train on the images at `rows`, and keep the last epoch."""
    images, headers = describe_images(decoded.records, decoded.digests).take(rows), [decoded.headers[i] for i in rows]
    classes, labels = _numbered(images.methods)
    encoder = Encoder.fit(headers) if design.metadata else Encoder()
    middles, metadata = decoded.middles(rows), encoder.encode(headers)
    inputs = decoded.canvases_at(rows)._replace(metadata=metadata) if recipe.augment else Inputs(middles, metadata)
    backbone = design.backbone if design.pretrained else None
    imagenet = imagenet_variables(backbone, weights, recipe.image_size) if backbone else {}
    variables, history = train(
        design.network(len(classes), recipe.precision),
        recipe,
        Examples(inputs, labels),
        None,
        seed=seed,
        session=session,
        augment=crop_and_flip,
        start_from=lambda fresh: overlay(fresh, imagenet, "backbone"),
    )
    classifier = FaClassifier(Card(design, recipe.image_size, taxonomy.entries, classes, encoder), variables)
    images = images._replace(embeddings=classifier.run(middles, headers).embeddings)
    classifier.card, classifier.known = _remember(classifier.card, images, seed=seed, recipe=asdict(recipe))
    return classifier, history


def score_fusion(classifier: FaClassifier, decoded: Decoded, rows: np.ndarray) -> Scored:
    """On the centre crops of the images at `rows`."""
    logits = classifier.run(decoded.middles(rows), [decoded.headers[row] for row in rows]).logits
    return score_names([str(decoded.records[row].method) for row in rows], logits, classifier.card.classes)
