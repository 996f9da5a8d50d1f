"""`wafer-jax fa find`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wafer_jax.cli.console import Failures, say
from wafer_jax.cli.fa_results import DEFAULT_INDEX, IndexFile, present
from wafer_jax.cli.options import ReportFile
from wafer_jax.cli.output import Format, FormatOption


def find(
    index: IndexFile = DEFAULT_INDEX,
    method: Annotated[str | None, Option(metavar="TEXT", help="A method or a family, in your own words.")] = None,
    like: Annotated[Path | None, Option(metavar="IMAGE", help="List the images most like this one.")] = None,
    top: Annotated[int | None, Option(min=1, help="How many to list. Default: 10 with --like, or else all.")] = None,
    form: FormatOption = Format.TABLE,
    report: ReportFile = None,
) -> None:
    """Search an index by method, by likeness to an image, or both."""
    from wafer_jax.fa import archive
    from wafer_jax.fa.index import open_index
    from wafer_jax.fa.records import Messages

    failures = Failures()
    with open_index(index) as opened:
        rows = archive.find(opened, method, like, top or (10 if like else None), Messages(say, failures.fail))
    if not rows:
        say("No image matches.")
    present(rows, form, report, failures)
