import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from tests.files.frames import write_lswmd
from wafer_jax.errors import InputError
from wafer_jax.wafer.wm811k import load_labelled

MAPS = [np.array([[0, 1, 2], [1, 1, 0]], np.uint8), np.ones((2, 2), np.uint8), np.full((3, 1), 2, np.uint8)]
LABELS = ["Scratch", None, "none"]


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """Where a loopback server, standing in for the publisher, looks for the archive."""
    (tmp_path / "site").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("WAFER_JAX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("wafer_jax.wafer.wm811k_tfds.URL", f"http://127.0.0.1:{server.server_port}/a.zip")
    yield tmp_path / "site" / "a.zip"
    server.shutdown()
    server.server_close()


def loaded():
    wafers, dropped = load_labelled("wm811k")
    return [(w.index, w.cells.tolist(), w.lot, w.wafer, w.label, w.official_split) for w in wafers], dropped


EXPECTED = (
    [
        (0, MAPS[0].tolist(), "lot1", "1", "Scratch", "Training"),
        (2, MAPS[2].tolist(), "lot1", "3", "none", "Training"),
    ],
    1,
)


def test_downloads_once_and_forgets_a_bad_download(archive, tmp_path, capsys):
    archive.write_text("<html>Down for maintenance</html>")
    with pytest.raises(InputError, match="holds no WM-811K pickle"):
        loaded()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.write(write_lswmd(tmp_path / "p", MAPS, LABELS), "MIR-WM811K/Python/WM811K.pkl")
    assert loaded() == EXPECTED
    archive.unlink()
    assert loaded() == EXPECTED
    assert capsys.readouterr().out == ""


def test_a_failed_download_says_where_a_copy_goes(archive, tmp_path):
    manual = tmp_path / "cache" / "tensorflow_datasets" / "downloads" / "manual"
    with pytest.raises(InputError, match="put a copy") as raised:
        loaded()
    assert str(raised.value).endswith(str(manual))
    manual.mkdir(parents=True, exist_ok=True)
    write_lswmd(manual / "LSWMD.pkl", MAPS, LABELS)
    assert loaded() == EXPECTED
