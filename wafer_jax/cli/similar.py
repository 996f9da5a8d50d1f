"""`wafer-jax similar`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wafer_jax.cli.output import Format, FormatOption, print_records
from wafer_jax.cli.reading import Columns, Model, PassBins, Reader


def similar(
    query: Annotated[Path, Argument(metavar="QUERY", help="A file; each wafer in it is looked up.")],
    among: Annotated[list[Path], Option(metavar="PATH...", help="The history: wafer files or folders.")],
    more: Annotated[list[Path] | None, Argument(hidden=True, metavar="")] = None,  # Click's options take one value
    top: Annotated[int, Option(min=1, max=1000, help="How many to list for each wafer.")] = 5,
    model: Model = None,
    form: FormatOption = Format.TABLE,
    pass_bins: PassBins = None,
    columns: Columns = None,
) -> None:
    """Find the wafers in a history that look most like the given ones."""
    reader = Reader(pass_bins, columns)

    from wafer_jax.wafer.classifier import WaferClassifier
    from wafer_jax.wafer.similar import find_similar

    classifier, queries = WaferClassifier.load(model), list(reader.usable_wafers([query]))
    history = reader.usable_wafers([*among, *(more or [])])
    print_records(find_similar(classifier, queries, history, top) if queries else [], form)
    reader.finish()
