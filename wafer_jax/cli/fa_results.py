"""What `fa label` and `fa find` share: the index, and how their rows are shown."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from wafer_jax.cli.console import Failures, say
from wafer_jax.cli.output import Format, print_records
from wafer_jax.files.whole import write_whole

IndexFile = Annotated[Path, Option(metavar="FILE", help="The SQLite index.")]
DEFAULT_INDEX = Path("fa-index.sqlite")


def present(rows: Iterable[dict[str, Any]], form: Format, report: Path | None, failures: Failures) -> None:
    """Print the rows, write the gallery if asked, and end the command."""
    rows = list(rows)
    print_records(rows, form)
    if report:
        from wafer_jax.fa.report import gallery

        write_whole(report, gallery(rows, failures.failures))
        say(f"Report: {report}")
    failures.finish()
