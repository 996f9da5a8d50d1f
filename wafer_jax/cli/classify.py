"""`wafer-jax classify`."""

from collections.abc import Iterator
from typing import Any

from wafer_jax.cli.console import say
from wafer_jax.cli.options import ReportFile
from wafer_jax.cli.output import Format, FormatOption, print_records
from wafer_jax.cli.reading import Columns, Model, PassBins, Paths, Reader


def classify(
    paths: Paths,
    model: Model = None,
    form: FormatOption = Format.TABLE,
    report: ReportFile = None,
    pass_bins: PassBins = None,
    columns: Columns = None,
) -> None:
    """Name each wafer's failure pattern, and flag the doubtful ones."""
    reader = Reader(pass_bins, columns)

    from wafer_jax.files.whole import write_whole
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
