"""`wafer-jax classify`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from wafer_jax.cli.console import say
from wafer_jax.cli.output import Format, FormatOption, print_records
from wafer_jax.cli.reading import Columns, Model, PassBins, Paths, Reader
from wafer_jax.errors import SettingError


def classify(
    paths: Paths,
    model: Model = None,
    form: FormatOption = Format.TABLE,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page to browse offline.")] = None,
    pass_bins: PassBins = None,
    columns: Columns = None,
) -> None:
    """Name each wafer's failure pattern, and flag the doubtful ones."""
    reader = Reader(pass_bins, columns)
    # The name is checked so that `--report *.stdf` cannot overwrite the first of a user's files.
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise SettingError(f"--report takes the name of an .html file, not {report}")
    if report and not report.parent.is_dir():
        raise SettingError(f"--report: there is no folder {report.parent}")

    from wafer_jax.training.run_folder import write_whole
    from wafer_jax.wafer.classifier import WaferClassifier

    classifier, page = WaferClassifier.load(model), None
    if report:
        from wafer_jax.wafer.report import Report

        page = Report(classifier)

    def records() -> Iterator[dict[str, Any]]:
        for prediction in classifier.stream(reader.wafers(paths)):
            if page:
                page.add(prediction)
            yield prediction.record()

    print_records(records(), form)
    if report and page:
        write_whole(report, page.html(reader.failures))
        say(f"Report: {report}")
    reader.finish()
