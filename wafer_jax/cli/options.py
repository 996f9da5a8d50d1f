"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wafer_jax.errors import SettingError


def _check_report(report: Path | None) -> Path | None:
    # The name is checked so that `--report *.stdf` cannot overwrite the first of a user's files.
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise SettingError(f"--report takes the name of an .html file, not {report}")
    if report and not report.parent.is_dir():
        raise SettingError(f"--report: there is no folder {report.parent}")
    return report


ReportFile = Annotated[
    Path | None, Option(metavar="FILE.html", callback=_check_report, help="Also write a page to browse offline.")
]
NewModel = Annotated[Path, Option(metavar="DIR", help="A new folder for the model.")]
TaxonomyFile = Annotated[Path | None, Option(metavar="FILE.toml", help="Your own methods and words for them.")]
Weights = Annotated[
    Path | None,
    Option(metavar="FILE", exists=True, dir_okay=False, help="timm's ImageNet weights. Default: from Hugging Face."),
]
