import re

import numpy as np
import pytest

from tests.wafer.formats.writers import OTHER, WAFER, dies, e142, g85, rows
from wafer_jax.errors import InputError


def definition(code, **attributes):
    return f'<BinDefinition BinCode="{code}" ' + " ".join(f'{k}="{v}"' for k, v in attributes.items()) + "/>"


@pytest.mark.parametrize("write", [g85, e142])
@pytest.mark.parametrize(
    ("codes", "kind", "separator"),
    [
        (".1X", "ASCII", ""),
        (" 1X", "Ascii", ""),
        (("ff", "0a", "01"), "HexaDecimal", ""),
        (("FF", "00", "01"), "Hexadecimal", " "),
        (("255", "1", "12"), "Decimal", " "),
        (("255", "001", "012"), "Decimal", ""),
        (("FFFF", "0100", "0001"), "Integer2", ""),
    ],
)
def test_bin_types(cells, write, codes, kind, separator):
    assert cells(write(WAFER, codes, kind, separator)) == WAFER.tolist()


def test_g85_maps_each_keep_their_bin_table(read):
    wafers = read(f"\n <Maps>{g85(WAFER)}{g85(OTHER, ('FF', 'DE', '00'), wafer='02')}</Maps>")
    assert [(w.wafer, w.cells.tolist()) for w in wafers] == [("01", WAFER.tolist()), ("02", OTHER.tolist())]


def test_g85_cut_in_its_second_wafer(read):
    wafers = read(f"<Maps>{g85(WAFER)}{g85(OTHER, wafer='02')[:700]}")
    assert [wafer.problem is None for wafer in wafers] == [True, False]


@pytest.mark.parametrize("write", [g85, e142])
def test_a_missing_row_is_a_problem(read, write):
    (wafer,) = read(re.sub(r"<(Row|BinCode)>.*\n", "", write(WAFER), count=1))
    assert "16 rows, but the file says 17" in wafer.problem


def test_xml_in_its_declared_encoding(read):
    for encoding in ("UTF-16", "ISO-8859-1"):
        text = e142(WAFER).replace("UTF-8", encoding).replace("LOT1", "Lé")
        assert read(text.encode(encoding))[0].lot == "Lé"


@pytest.mark.parametrize(("axes", "right", "up"), [("UpRight", 1, 1), ("DownLeft", -1, -1), ("DownRight", 1, -1)])
def test_e142_coordinates(cells, axes, right, up):
    data = "".join(f'<BinCode X="{right * x}" Y="{up * y}">{code}</BinCode>' for x, y, code in dies(WAFER, "PX"))
    assert cells(e142(WAFER, data=data, settings=f'AxisDirection="{axes}"')) == WAFER.tolist()


def test_e142_runs_and_single_arrays(cells):
    lines = rows(WAFER, ".PX")
    runs = [f'<BinCode X="{row.count(".") // 2}" Y="{-n}">{row.strip(".")}</BinCode>' for n, row in enumerate(lines)]
    assert cells(e142(WAFER, data="".join(runs))) == WAFER.tolist()
    assert cells(e142(WAFER, data=f"<BinCode>{''.join(lines)}</BinCode>")) == WAFER.tolist()


@pytest.mark.parametrize(
    ("third", "expected"),
    [
        (definition("X", BinQuality="Edge"), 0),
        (definition("X", BinQuality="Fail", BinDescription="PCM die"), 0),
        (definition("X", BinQuality="Fail", BinDescription="reference die"), 0),
        (definition("X", BinQuality="Fail", BinDescription="Edge chipping"), 2),
        (definition("X", BinQuality="Fail", BinDescription="N/A"), 2),
        (definition("X", BinDescription="Pass transistor leakage"), 2),
        (definition("X", BinDescription="2.7GHz Ok"), 1),
        (definition("X", BinQuality="Fail", BinCount=0) + definition("X", BinQuality="Pass", BinCount=9), 1),
    ],
)
def test_what_a_definition_means(cells, third, expected):
    bins = definition("P", BinQuality="Pass") + definition(".", BinQuality="Fail") + third
    assert cells(e142(WAFER, bins=bins)) == np.where(WAFER == 2, expected, WAFER).tolist()


def test_e142_with_no_table_goes_by_its_good_devices(cells):
    good = f"</LotId><GoodDevices>{np.sum(WAFER == 1)}</GoodDevices>"
    assert cells(e142(WAFER, bins="").replace("</LotId>", good)) == WAFER.tolist()


def test_each_overlay_is_a_map(read):
    second = re.search("<Overlay.*</Overlay>", e142(OTHER), re.DOTALL)[0].replace("Sort", "Visual")
    wafers = read(e142(WAFER).replace("</Overlay>", "</Overlay>" + second))
    assert [w.cells.tolist() for w in wafers] == [WAFER.tolist(), OTHER.tolist()]
    assert "Visual" in wafers[1].note


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (e142(WAFER).replace('Type="Wafer"', 'Type="Strip"'), "strips and trays"),
        ('<!DOCTYPE Map [<!ENTITY a "b">]>' + g85(WAFER), "entities"),
        (g85(WAFER).replace("LOT1", "A&B"), "line 2"),
        (g85(WAFER, kind="Base64"), "BinType Base64"),
    ],
    ids=["strip", "entity", "ampersand", "bin type"],
)
def test_refusals(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)
