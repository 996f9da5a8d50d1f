"""Training's progress, on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from wafer_jax.cli.console import say
from wafer_jax.training.loop import History


@contextmanager
def training_progress(name: str) -> Iterator[Callable[[int, int, History], None]]:
    """A bar with rate and time left on a terminal; in a log, a line an epoch."""
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
    )
    with Progress(*columns, console=console, disable=not console.is_terminal, speed_estimate_period=300) as bar:
        task, told = bar.add_task(f"{name}: compiling", total=None), 0

        def update(done: int, total: int, history: History) -> None:
            nonlocal told
            if not bar.tasks[task].total:
                bar.reset(task, total=total, completed=done)
            status = f"{name}: {bar.tasks[task].speed or 0:,.0f} maps/s"
            if history:
                status += f", epoch {len(history)}, validation accuracy {history[-1]['validation_accuracy']:.1%}"
            bar.update(task, completed=done, description=status)
            if bar.disable and len(history) > told:
                told, left = len(history), bar.tasks[task].time_remaining
                say(status if left is None else f"{status}, {left:,.0f} s left")

        yield update
