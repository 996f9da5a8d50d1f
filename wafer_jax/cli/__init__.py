"""`wafer-jax`. A command imports its libraries only when it runs."""

from wafer_jax.cli import fa_find, fa_label, fa_train
from wafer_jax.cli.classify import classify
from wafer_jax.cli.console import make_app, run
from wafer_jax.cli.similar import similar
from wafer_jax.cli.train import train

app = make_app(
    help="Failure patterns from wafer test files, and methods from failure-analysis images.", no_args_is_help=True
)
for command in (classify, train, similar):
    app.command()(command)

fa = make_app(help="Label and search an archive of failure-analysis images.", no_args_is_help=True)
for fa_command in (fa_train.train, fa_label.label, fa_find.find):
    fa.command()(fa_command)
app.add_typer(fa, name="fa")


def main() -> None:
    """The entry point."""
    run(app, "wafer-jax")
