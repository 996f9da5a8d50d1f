import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from wafer_jax import InputError
from wafer_jax.cli.console import run
from wafer_jax.training.pretrained import weights_file

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """The user's is left alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WAFER_JAX_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real samples beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no real samples in ../shared")
    return folder


@pytest.fixture(scope="session")
def imagenet():
    """ResNet-18's real weights."""
    try:
        return weights_file("resnet18")
    except InputError:
        pytest.skip("Hugging Face cannot be reached")


@pytest.fixture
def command(capsys, monkeypatch):
    """Run a Typer app as its entry point does: (exit status, stdout, stderr)."""

    def call(app, *arguments):
        monkeypatch.setattr(sys, "argv", ["command", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            run(app, "command")
        return end.value.code or 0, *capsys.readouterr()

    return call


@pytest.fixture
def open_page():
    """Open a file in Chromium. A script error, a dialog or a request for anything else fails the test."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on PATH")
    faults = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        for event in ("pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on(
            "request",
            lambda r: r.is_navigation_request() or r.url.startswith("data:") or faults.append(r.url),
        )
        yield lambda path: page.goto(path.as_uri()) and page
    assert not faults


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="run tests/stress at full length")


@pytest.fixture(scope="session")
def thorough(request):
    return request.config.getoption("--thorough")
