"""`wafer-jax`. A command imports its libraries only when it runs."""

from wafer_jax.cli.classify import classify
from wafer_jax.cli.console import make_app, run
from wafer_jax.cli.similar import similar
from wafer_jax.cli.train import train

app = make_app(help="Failure patterns from wafer test files.", no_args_is_help=True)
for command in (classify, train, similar):
    app.command()(command)


def main() -> None:
    """The entry point."""
    run(app, "wafer-jax")
