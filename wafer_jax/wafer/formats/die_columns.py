"""Which column of a die list is which."""

from collections.abc import Mapping, Sequence

from wafer_jax.files.text import plain_name
from wafer_jax.wafer.formats.header import LOT_NAMES, WAFER_NAMES

# The likeliest come first, and what counts dies comes before what may be a distance.
_AXES = (
    *("die{}", "{}die", "chip{}", "{}coord", "{}coordinate", "coord{}", "{}index", "index{}", "{}idx"),
    *("die{}coord", "diecoord{}", "{}adr", "{}addr", "{}address", "map{}", "{}", "{}pos", "pos{}"),
    *("{}position", "position{}", "{}loc", "loc{}", "{}location", "wafer{}", "probe{}", "prober{}", "{}axis"),
)
ROW_NAMES = ("row", "dierow", "rowindex")
_COORDINATES = (
    *((axis.format("x"), axis.format("y")) for axis in _AXES),
    *((x, y) for x in ("col", "column", "diecol", "diecolumn", "colindex") for y in ROW_NAMES),
)
_NUMBERED = ("", "no", "num", "number", "code", "id", "value")
NAMES = {
    "bin": (
        *(f"{stem}{end}" for stem in ("hardbin", "hbin", "hwbin", "hardwarebin", "hb") for end in _NUMBERED),
        *(f"{stem}{end}" for stem in ("bin", "finalbin", "diebin", "testbin") for end in _NUMBERED),
        *(f"{stem}{end}" for stem in ("softbin", "sbin", "swbin", "softwarebin", "sb") for end in _NUMBERED),
    ),
    "verdict": (
        *("passfail", "pf", "gn", "gong", "gonogo", "okng", "verdict", "judge", "judgement", "judgment"),
        *("passfailflag", "pfflag", "partpf", "pass", "passed", "ispass", "passflag", "good", "isgood"),
        *("fail", "failed", "isfail", "failflag", "result", "testresult", "dieresult", "status", "diestatus"),
    ),
    "lot": LOT_NAMES,
    "wafer": WAFER_NAMES,
    "condition": (
        *(
            f"{start}{stem}{unit}"
            for start in ("", "test", "chuck", "set", "supply")
            for stem, units in (("temp", "ck"), ("temperature", "ck"), ("voltage", "v"), ("volt", "v"))
            for unit in ("", *units, "degc")
        ),
        *(
            "vdd",
            "vddv",
            "vddmv",
            "vcc",
            "vccv",
            "vccmv",
            "corner",
            "condition",
            "testcondition",
            "freq",
            "frequency",
        ),
        *("testname", "parameter"),
    ),
}


def find_columns(header: Sequence[str], named: Mapping[str, str]) -> dict[str, list[str]]:
    """For each role that the header fills, its headings, the likeliest first. `named` is the user's word."""
    headings: dict[str, str] = {}
    for heading in header:
        # Every row of every text file may be asked about, so numbers are passed over at once.
        if heading and not heading.isdigit():
            headings.setdefault(plain_name(heading[:100]), heading)
    names: dict[str, Sequence[str]] = dict(NAMES)
    if len(headings) > 1:
        for x, y in _COORDINATES:
            if (x in headings or "x" in named) and (y in headings or "y" in named):
                names |= {"x": [x], "y": [y]}
                break
    columns = {
        role: [headings[name] for name in options if name in headings]
        for role, options in names.items()
        if role not in named and not headings.keys().isdisjoint(options)
    }
    for role, wanted in named.items():
        exact = [heading for heading in header if heading.casefold() == wanted.strip().casefold()]
        if exact or plain_name(wanted) in headings:
            columns[role] = exact[:1] or [headings[plain_name(wanted)]]
    if "bin" in named and "verdict" not in named:
        columns.pop("verdict", None)
    return columns
