import ast
import subprocess
import sys
from pathlib import Path

from wafer_jax.fa.simulator import write_archive

PACKAGE = Path(__file__).parents[1] / "wafer_jax"
LAYERS = {
    "errors": 0,
    "machine": 0,
    "files": 1,
    "models": 1,
    "training": 2,
    "evaluation": 2,
    "wafer": 3,
    "fa": 3,
    "cli": 4,
}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_one_way():
    for path in PACKAGE.glob("*/**/*.py"):
        own = path.relative_to(PACKAGE).parts[0]
        for top, *rest in imported(path):
            assert top not in ("experiments", "benchmarks", "torch"), path
            assert top != "wafer_jax" or rest[0] == own or LAYERS[rest[0]] < LAYERS[own], (path, rest)


def loaded_by(code):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules, file=sys.stderr)"]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())


def test_help_loads_no_heavy_library():
    loaded = loaded_by("from wafer_jax.cli import app; app(['--help'], standalone_mode=False)")
    assert "typer" in loaded and not loaded & {"numpy", "jax"}


def test_labelling_that_has_nothing_to_do_loads_no_network(tmp_path):
    write_archive(tmp_path, 1, labs=1)
    model = Path(__file__).parent / "cli" / "fa-format-1" / "model"
    arguments = ["fa", "label", *map(str, (tmp_path / "D1", "--model", model, "--index", tmp_path / "index"))]
    code = f"from wafer_jax.cli import app; app({arguments!r}, standalone_mode=False)"
    assert ["jax" in loaded_by(code) for _ in range(2)] == [True, False]


def test_classify_loads_no_training_library():
    loaded = loaded_by(
        f"from wafer_jax.cli import app; app(['classify', {str(PACKAGE.parent / 'examples')!r}], standalone_mode=False)"
    )
    assert "jax" in loaded and not loaded & {"tensorflow", "orbax", "sklearn", "matplotlib"}
