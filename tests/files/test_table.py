import gzip
import io

import openpyxl
import pytest

from tests.wafer.formats.writers import parquet, separated, xlsx
from wafer_jax.errors import InputError
from wafer_jax.files.table import read_rows

TABLE = [("Source", "INDEX", "Wafer", "Pattern "), ("é.stdf", 0, "01", "Loc"), ("b.stdf", 12, "", "none")]
TITLED = [("Corrected patterns",), (), *TABLE[:2], (), ("", "", "", ""), TABLE[2]]
ROWS = [
    {"source": "é.stdf", "index": "0", "pattern": "Loc", "wafer": "01"},
    {"source": "b.stdf", "index": "12", "pattern": "none", "wafer": ""},
]


def rows_of(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_rows(path, ["source", "index", "pattern"], optional=["wafer", "lot"])


@pytest.mark.parametrize(
    "content",
    [
        *(separated(TITLED, separator) for separator in (",", ", ", ";", "\t")),
        "\ufeffsep=;\r\n" + separated(TABLE, ";").replace("\n", "\r\n"),
        separated(TABLE[:2] + TABLE[::2]),
        gzip.compress(separated(TABLE).encode()),
        xlsx(about=[["nothing"]], labels=TITLED),
        parquet(TABLE),
        b"Gepr\xfcft\n" + separated(TABLE).encode(),
    ],
    ids=range(10),
)
def test_every_way_of_saving_gives_the_same_rows(tmp_path, content):
    assert rows_of(tmp_path / "labels", content) == ROWS


def test_quoted_values_and_short_rows(tmp_path):
    rows = rows_of(tmp_path / "labels", 'source,index,pattern,wafer\n"a, ""b""\nc",0,Loc')
    assert rows == [{"source": 'a, "b"\nc', "index": "0", "pattern": "Loc", "wafer": ""}]


def far_cell():
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    workbook.active["A1"] = workbook.active["XFD1048576"] = 1
    workbook.save(content)
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("source,pattern\na,Loc\n", "no header row with the columns source, index, pattern"),
        ("source,index,pattern\na,b.stdf,0,Loc\n", "row 2 has 4 cells"),
        ("source,index,pattern,Pattern\n", "2 columns named pattern"),
        (separated(TABLE).encode("utf-16"), "UTF-16"),
        (xlsx(labels=TABLE)[:-50], "cut off or damaged"),
        (parquet(TABLE)[:-50], "cut off or damaged"),
        (separated(TABLE).encode("cp1252"), "line 2 is not UTF-8"),
        (far_cell(), "over the limit"),
    ],
    ids=range(8),
)
def test_refusals_name_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"labels: .*{cause}"):
        rows_of(tmp_path / "labels", content)
