"""A wafer, and that wafer in each format."""

import io

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from tests.wafer.formats.stdf_writer import stdf_bytes


def disc(height=17, width=21, seed=0, fails=0.15):
    """A round wafer with scattered fails, which no flip or turn leaves the same."""
    down, right = ((2 * np.arange(size) + 1) / size - 1 for size in (height, width))
    failed = np.random.default_rng(seed).random((height, width)) < fails
    return ((np.hypot(down[:, None], right) <= 1) * (1 + failed)).astype(np.uint8)


WAFER, OTHER = disc(), disc(seed=1)


def rows(cells, codes=".15", separator=""):
    return [separator.join(codes[cell] for cell in row) for row in cells]


def dies(cells, codes=(1, 5)):
    """X, Y and bin, with Y growing up."""
    return [(x - 3, 4 - y, codes[cells[y, x] - 1]) for y, x in np.argwhere(cells).tolist()]


def separated(table, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in table)


def die_table(cells, lot="LOT1", wafer="01"):
    return [("lot", "wafer", "x", "y", "bin"), *((lot, wafer, *die) for die in dies(cells))]


def xlsx(**sheets):
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for name, table in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in table:
            sheet.append(row)
    workbook.save(content)
    return content.getvalue()


def parquet(table):
    content = io.BytesIO()
    pq.write_table(pa.table({column[0]: column[1:] for column in zip(*table, strict=True)}), content)
    return content.getvalue()


def npy(array):
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()


def sinf(cells, codes=("__", "01", "0A"), passing="01", wafer="01"):
    header = f"DEVICE:D\nLOT:LOT1\nWAFER:{wafer}\nFNLOC:180\nROWCT:{len(cells)}\nCOLCT:{cells.shape[1]}\n"
    return f"{header}BCEQU:{passing}\n" + "".join(f"RowData:{row}\n" for row in rows(cells, codes, " "))


def grid(cells, codes=".15", wafer="01"):
    totals = f"TOTAL_PASS={np.sum(cells == 1)}\nTOTAL_FAIL={np.sum(cells == 2)}\n"
    return f"LOT_ID=LOT1\nWAFER_ID={wafer}\n{totals}" + "\n".join(rows(cells, codes)) + "\n"


def g85(cells, codes=("FF", "00", "DE"), kind="HexaDecimal", separator="", wafer="01"):
    data = "".join(f"<Row><![CDATA[{row}]]></Row>\n" for row in rows(cells, codes, separator))
    return f"""<Map xmlns="http://www.semi.org" SubstrateId="{wafer}" SubstrateType="Wafer">
<Device LotId="LOT1" BinType="{kind}" NullBin="{codes[0]}" Rows="{len(cells)}" Columns="{cells.shape[1]}">
<Bin BinCode="{codes[1]}" BinQuality="Pass"/><Bin BinCode="{codes[2]}" BinQuality="Fail"/>
<Data>\n{data}</Data></Device></Map>\n"""


def e142(cells, codes=".PX", kind="Ascii", separator="", bins=None, data=None, settings=""):
    if bins is None:
        bins = f'<BinDefinition BinCode="{codes[1]}" BinQuality="Pass"/>'
    data = data or "".join(f"<BinCode>{row}</BinCode>\n" for row in rows(cells, codes, separator))
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<MapData xmlns="urn:semi-org:xsd.E142-1.V1005.SubstrateMap"><Layouts>
<Layout LayoutId="Wafer"><Dimension X="1" Y="1"/></Layout>
<Layout LayoutId="Dies"><Dimension X="{cells.shape[1]}" Y="{len(cells)}"/></Layout></Layouts>
<Substrates><Substrate SubstrateType="Wafer" SubstrateId="01"><LotId>LOT1</LotId></Substrate></Substrates>
<SubstrateMaps><SubstrateMap SubstrateType="Wafer" SubstrateId="01" LayoutSpecifier="Wafer/Dies" {settings}>
<Overlay MapName="Sort"><BinCodeMap BinType="{kind}" NullBin="{codes[0]}">
<BinDefinitions>{bins}</BinDefinitions>
{data}</BinCodeMap></Overlay></SubstrateMap></SubstrateMaps></MapData>\n"""


KLARF_START = """FileVersion 1 2;
FileTimestamp 2024-01-31 10:00:00;
LotID "LOT1";
SampleSize 1 200;
DiePitch 1.0e+04 1.0e+04;
SampleCenterLocation 0 0;
"""


def klarf_wafer(cells, wafer="01", images=("", ""), plan=True):
    """`images` holds what follows the names of the columns, and what follows each defect."""
    failed = [(x, y) for x, y, code in dies(cells) if code == 5] * 2
    places = "".join(f"\n {x} {y}" for x, y, _ in dies(cells))
    defects = "".join(f"\n {n} 1.5 2.5 {x} {y}{images[1]}" for n, (x, y) in enumerate(failed, 1))
    names = f"DEFECTID XREL YREL XINDEX YINDEX{images[0]}"
    return (
        f'WaferID "{wafer}";\n'
        + (f"SampleTestPlan {np.count_nonzero(cells)}{places};\n" if plan else "")
        + f"DefectRecordSpec {len(names.split())} {names};\nDefectList{defects};\n"
        + f"SummarySpec 2 TESTNO NDEFECT;\nSummaryList 1 {len(failed)};\n"
    )


def klarf(cells, **settings):
    return KLARF_START + klarf_wafer(cells, **settings) + "EndOfFile;\n"


# Each writes lot LOT1, wafer 01.
WRITERS = {
    "stdf": lambda cells: stdf_bytes({"01": cells}),
    "stdf-big-endian": lambda cells: stdf_bytes({"01": cells}, order=">"),
    "csv": lambda cells: separated(die_table(cells)).encode(),
    "tsv": lambda cells: separated(die_table(cells), "\t").encode(),
    "xlsx": lambda cells: xlsx(dies=die_table(cells)),
    "parquet": lambda cells: parquet(die_table(cells)),
    "sinf": lambda cells: sinf(cells).encode(),
    "grid": lambda cells: grid(cells).encode(),
    "g85": lambda cells: g85(cells).encode(),
    "e142": lambda cells: e142(cells).encode(),
    "klarf": lambda cells: klarf(cells).encode(),
}
