"""`wafer-jax fa label`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wafer_jax.cli.console import Failures, say
from wafer_jax.cli.fa_results import DEFAULT_INDEX, IndexFile, present
from wafer_jax.cli.options import ReportFile, TaxonomyFile, Weights
from wafer_jax.cli.output import Format, FormatOption
from wafer_jax.errors import SettingError


def label(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Images, folders or manifests.")],
    model: Annotated[
        Path | None, Option(metavar="DIR", help="Default: the index's model; in a new index none, for likeness alone.")
    ] = None,
    index: IndexFile = DEFAULT_INDEX,
    form: FormatOption = Format.TABLE,
    report: ReportFile = None,
    taxonomy: TaxonomyFile = None,
    weights: Weights = None,
) -> None:
    """Name each image's method, into an index. Run again, it does only what is missing."""
    if model and weights:
        raise SettingError("--model holds its own weights: leave out --weights")
    if model and not model.is_dir():
        raise SettingError(f"--model: there is no folder {model}")

    from wafer_jax.cli.progress import counted
    from wafer_jax.fa import archive
    from wafer_jax.fa.index import open_index
    from wafer_jax.fa.records import Messages
    from wafer_jax.fa.taxonomy import Taxonomy

    failures, words = Failures(), Taxonomy.load(taxonomy) if taxonomy else None
    with open_index(index, create=True) as opened:
        rows = archive.label(opened, paths, Messages(say, failures.fail), model or weights, words, counted)
    say(f"Index: {index}")
    present(rows, form, report, failures)
