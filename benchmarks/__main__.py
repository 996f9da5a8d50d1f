"""`python -m benchmarks`."""

import json
import os
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wafer_jax.cli.console import make_app, print_table, run, say
from wafer_jax.errors import choose

app = make_app()

_PEERS = ("torch", "keras", "tensorflow", "tensorflow_cpu", "onnxruntime")


@app.command()
def main(
    cases: Annotated[list[str] | None, Argument(metavar="[CASE...]", help="Default: all; with --quick, most.")] = None,
    quick: Annotated[bool, Option("--quick", help="Small inputs, to find faults; its times mean little.")] = False,
    data: Annotated[Path | None, Option(exists=True, help="A Parquet table of real maps. Default: simulated.")] = None,
    images: Annotated[Path | None, Option(exists=True, help="A manifest of FA images. Default: generated.")] = None,
    batch: Annotated[str | None, Option(metavar="1,recipe,large", help="Which batch sizes to run.")] = None,
    precision: Annotated[str | None, Option(help="float32 or bfloat16. Default: both; on a GPU bfloat16.")] = None,
    json_file: Annotated[Path | None, Option("--json", help="Write every figure here.")] = None,
    chart: Annotated[Path, Option(help="Draw the ratios here.")] = Path("runs/benchmarks.png"),
) -> None:
    """Time wafer_jax beside PyTorch, Keras and ONNX Runtime. A ratio above 1 means that wafer_jax is faster."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the contenders share the GPU

    from benchmarks.cases import CASES, QUICK_CASES, Bench
    from benchmarks.results import draw_chart, table
    from wafer_jax.training.devices import describe, on_cpu

    chosen = {name: choose("case", name, CASES) for name in cases or (QUICK_CASES if quick else CASES)}
    sizes = ("1", "recipe", "large")
    batches = batch.split(",") if batch else ["recipe"] if quick else [*sizes]
    batches = [choose("batch", name, {size: size for size in sizes}) for name in batches]
    short = {"float32": "f32", "bfloat16": "bf16"}
    usual = ["bfloat16"] if not on_cpu() else ["float32"] if quick else [*short]
    precisions = {choose("precision", name, short): name for name in ([precision] if precision else usual)}
    machine = describe()
    machine["versions"] |= {found.name: found.version for name in _PEERS for found in metadata.distributions(name=name)}
    maps, manifest = (str(path.resolve()) if path else None for path in (data, images))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(quick, not on_cpu(), maps, manifest, batches, precisions, Path(scratch))
        for name, case in chosen.items():
            say(f"timing {name}")
            for row in case(bench):
                bench.rows.append(row | machine)
                if json_file:
                    json_file.write_text(json.dumps(bench.rows, indent=2))
    print_table(table(bench.rows))
    print(f"\n{machine['device']}; " + ", ".join(" ".join(pair) for pair in machine["versions"].items()))
    chart.parent.mkdir(parents=True, exist_ok=True)
    draw_chart(bench.rows, machine["device"], chart)
    say(f"Chart: {chart}")


if __name__ == "__main__":
    run(app, "python -m benchmarks")
