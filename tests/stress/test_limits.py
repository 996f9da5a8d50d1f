"""Past a stated limit comes a refusal that names it, within 2 GB of memory."""

import gzip
import io
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.wafer.formats import writers as w
from tests.wafer.formats.stdf_writer import Records

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")

CAPPED = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
from wafer_jax import read_wafers
from wafer_jax.fa.images import read_images
path = pathlib.Path(sys.argv[1])
print(*(read_images([path], 8) if path.suffix == ".png" else read_wafers(path, on_error=print)))
"""
ONE = np.ones((1, 1), int)


def packed(*parts):
    """Each part is (text, how often)."""
    return b"".join(gzip.compress(text.encode(), 1) * times for text, times in parts)


def around(text, mark, row, rows):
    before, after = text.split(mark)
    return packed((before, 1), (row, rows), (after, 1))


def sinf(height, width):
    return around(w.sinf(ONE), "RowData:01\n", "RowData:" + "01 " * width + "\n", height)


def grid(height, width):
    return packed(("Wafer: 1\n", 1), ("." + "1" * (width - 2) + ".\n", height))


def g85(height, width):
    return around(w.g85(ONE), "<Row><![CDATA[00]]></Row>", f"<Row>{'00' * width}</Row>", height)


def e142(height, width):
    return around(w.e142(ONE, data="@"), "@", f'<BinCode X="0" Y="0">{"P" * width}</BinCode>', height)


def npy(height, width):
    np.lib.format.write_array_header_1_0(
        content := io.BytesIO(), {"descr": "|u1", "fortran_order": False, "shape": (height, width)}
    )
    return content.getvalue() + b"\2" * min(height * width, 1 << 23)


def map_table(height, width):
    table = pa.table({"cells": [b"\1" * height * width], "height": [height], "width": [width]})
    pq.write_table(table, content := io.BytesIO(), compression="zstd", write_statistics=False)
    return content.getvalue()


def zip_that_claims(size):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a", "")
        archive.infolist()[0].file_size = size
    return content.getvalue()


def png(side):
    header = b"IHDR" + struct.pack(">2I5B", side, side, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + zlib.crc32(header).to_bytes(4) + b"\0\0\0\0IDAT"


def laughs():
    entities = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))
    return f'<!DOCTYPE Map [<!ENTITY e0 "ha">{entities}]>{w.g85(ONE, wafer="&e9;")}'.encode()


SHAPES = {"dies": (2100, 4000), "span": (8000, 8000), "row": (5, 15_000_000)}
FILES = {
    **{
        f"{make.__name__}-{name}": lambda make=make, shape=shape: make(*shape)
        for make in (sinf, grid, g85, e142, map_table)
        for name, shape in SHAPES.items()
    },
    "npy-dies": lambda: npy(2500, 2500),
    "npy-span": lambda: npy(100_000, 100_000),
    "csv-span": lambda: b"x,y,bin\n0,0,1\n900000000,-900000000,1\n",
    "csv-line": lambda: packed(("x,y,bin\n", 1), ("1" * (1 << 20), 3000)),
    "stdf-span": lambda: Records().start() + Records().prr(-32767, -32767, 1, 0) + Records().prr(32767, 32767, 1, 0),
    "klarf-span": lambda: w.klarf(ONE + 1, plan=False).replace("1.0e+04", "1").encode(),
    "text-size": lambda: packed((w.sinf(ONE), 1), ("RowData:01\n" * (1 << 16), 5000)),
    "zip-size": lambda: zip_that_claims(17 << 30),
    "xlsx-cells": lambda: w.xlsx(a=[*[()] * 40_000, {"XFD": 1}]),
    "xml-elements": lambda: around(w.g85(ONE), "<Row><![CDATA[00]]></Row>", "<a/>" * (1 << 16), 900),
    "xml-entities": laughs,
    "pickle-memo": lambda: b"\x80\x02S'\xff'\nr\0\0\0\x40.",
    "image.png": lambda: png(13_100),
    "huge-image.png": lambda: png(100_000),
}


@pytest.mark.parametrize("name", FILES)
def test_refusal(name, tmp_path):
    (path := tmp_path / name).write_bytes(FILES[name]())
    ended = subprocess.run([sys.executable, "-c", CAPPED, path], capture_output=True, text=True, timeout=120)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert {"xml-entities": "XML entities", "pickle-memo": "memo number"}.get(name, "over the limit") in ended.stdout
