"""The quick examples in the docs run as they stand."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from experiments import record
from wafer_jax.cli import app
from wafer_jax.fa.simulator import write_archive

ROOT = Path(__file__).parents[1]
PAGES = "\n".join(path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def test_the_reproduction_tables_are_those_of_the_recorded_results():
    assert record.page() == record.PAGE.read_text(encoding="utf-8")


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / (file or page.name)
            assert target.exists(), (page, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}, (page, anchor)


@pytest.mark.parametrize("code", re.findall(r"```python\n(.*?)```", PAGES, re.DOTALL), ids=lambda code: code[:50])
def test_python_examples(code, capsys):
    exec(code, {})
    assert "assert" in code or capsys.readouterr().out


@pytest.mark.parametrize("line", sorted(set(re.findall(r"wafer-jax (\w+ examples[^\n`#]*)", PAGES))))
def test_command_examples(line, command):
    status, out, _ = command(app, *shlex.split(line))
    assert status == 0 and "LOT-A" in out


def test_archive_examples(command, imagenet):
    for seed, folder in enumerate(("archive", "new-lab")):
        write_archive(Path(folder), 5, labs=1, seed=seed)
    shutil.copy("new-lab/D1/tem/0.tif", "new.tif")
    lines = re.findall(
        r"^wafer-jax (fa [^\n#]*)", (ROOT / "docs/archives.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    ended = [command(app, *shlex.split(line)) for line in lines]
    assert len(lines) == 5 and all(status == 0 and out for status, out, _ in ended)
