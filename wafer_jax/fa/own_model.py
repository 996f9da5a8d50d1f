"""Training a model folder on a lab's own images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from wafer_jax.errors import SettingError, choose
from wafer_jax.evaluation.metrics import score_names
from wafer_jax.fa.canvas import decode
from wafer_jax.fa.classifier import Design, FaClassifier
from wafer_jax.fa.fit import (
    PAPER_RECIPE,
    describe_images,
    embed,
    fit_fusion,
    fit_probe,
    score_fusion,
    split,
    with_earlier,
)
from wafer_jax.fa.index import stamp
from wafer_jax.fa.records import Messages, Record, labelled_records, merge_rare
from wafer_jax.fa.taxonomy import Taxonomy
from wafer_jax.files.walk import absolute
from wafer_jax.training.loop import History, Session
from wafer_jax.training.model_folder import model_hash
from wafer_jax.training.run_folder import CHECKPOINTS, carry_out_once, fingerprint, read_metrics, write_metrics

Scores = dict[str, Any] | None
"""On the held-out images; None if there are too few to hold any out."""


@dataclass(frozen=True)
class _Job:
    records: Sequence[Record]
    taxonomy: Taxonomy
    base: FaClassifier | None
    weights: Path | None
    fewest: int
    session: Session
    messages: Messages


def _quick(job: _Job) -> tuple[FaClassifier, Scores]:
    """Score a head trained on four fifths, then train the one to keep on all."""
    base = job.base or FaClassifier.untrained(job.taxonomy, job.weights)
    records, images = embed(base, job.records, job.messages)
    merged = merge_rare(records, job.taxonomy, job.fewest, job.messages)
    images = images._replace(methods=np.array([record.method for record in merged]))
    trained, tested = split(images, seed=0)
    classifier = fit_probe(base, with_earlier(base, images))
    if not len(tested):
        return classifier, None
    earlier = with_earlier(base, images.take(trained))
    trial = fit_probe(base, earlier.take(~np.isin(earlier.digests, images.digests[tested])))
    logits = trial.answer(images.embeddings[tested]).logits
    return classifier, score_names(images.methods[tested], logits, trial.card.classes).scores


def _paper(job: _Job) -> tuple[FaClassifier, Scores]:
    decoded = decode(job.records, PAPER_RECIPE.image_size, job.messages)
    decoded = decoded._replace(records=merge_rare(decoded.records, job.taxonomy, job.fewest, job.messages))
    trained, tested = split(describe_images(decoded.records, decoded.digests), seed=0)
    classifier, _ = fit_fusion(
        decoded, trained, Design(), PAPER_RECIPE, job.taxonomy, seed=0, session=job.session, weights=job.weights
    )
    return classifier, score_fusion(classifier, decoded, tested).scores if len(tested) else None


RECIPES = {"quick": _quick, "paper": _paper}


def train_own_model(
    source: Path,
    out: Path,
    messages: Messages,
    *,
    recipe: str,
    start: Path | None,
    taxonomy_file: Path | None,
    weights: Path | None,
    fewest: int,
    on_progress: Callable[[int, int, History], None],
) -> Scores:
    """Train into `out`, or finish what was begun there."""
    fit = choose("recipe", recipe, RECIPES)
    if start and (fit is not _quick or weights):
        raise SettingError("--from keeps that model's backbone, and so takes neither --recipe paper nor --weights")
    base = FaClassifier.load(start) if start else None
    taxonomy = Taxonomy(base.card.taxonomy) if base and not taxonomy_file else Taxonomy.load(taxonomy_file)
    if base:
        if lost := sorted({*base.card.classes} - {*taxonomy.entries}):
            raise SettingError(f"{taxonomy_file} lacks methods that {start} knows: {', '.join(lost)}")
        base.card = replace(base.card, taxonomy=taxonomy.entries)
    records = labelled_records(source, taxonomy, messages)
    files = [(absolute(record.path), stamp(record.path), record.method, record.group) for record in records]
    identity = {
        "images": fingerprint({"files": files, "taxonomy": taxonomy.entries, "fewest": fewest}),
        "recipe": recipe,
        "start": (origin := start or weights) and model_hash(origin),
    }
    session = Session(out / CHECKPOINTS, "tfdata", on_progress=on_progress)

    def work() -> None:
        classifier, scores = fit(_Job(records, taxonomy, base, weights, 0 if base else fewest, session, messages))
        classifier.save(out)
        write_metrics(out, scores)

    carry_out_once(out, identity, work)
    return read_metrics(out)
