"""SEMI E142: XML in which layouts, substrates and their maps refer to each other by id."""

import re
from array import array
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from wafer_jax.errors import InputError
from wafer_jax.files.file import File
from wafer_jax.wafer.formats import semi_xml
from wafer_jax.wafer.formats.bin_map import BinMap
from wafer_jax.wafer.formats.header import count
from wafer_jax.wafer.formats.limits import check_places, check_size
from wafer_jax.wafer.formats.options import Options
from wafer_jax.wafer.formats.remarks import CUT_OFF, joined
from wafer_jax.wafer.map import WaferMap


def matches(head: bytes) -> bool:
    """By its root, and something of substrates."""
    return (
        semi_xml.has_tag(head, b"MapData") and re.search(rb"(?i)substrate|layout", head.replace(b"\0", b"")) is not None
    )


def read(file: File, options: Options) -> Iterator[WaferMap]:
    """A wafer for each overlay of bins."""
    root, unclosed = semi_xml.parse(file)
    sizes = {layout.get("layoutid"): layout.find("dimension") for layout in root.iter("layout")}
    substrates = {_id(substrate): substrate for substrate in root.iter("substrate")}
    maps = []
    for substrate_map in filter(semi_xml.is_wafer, root.iter("substratemap")):
        size = sizes.get(substrate_map.get("layoutspecifier", "").rpartition("/")[2])
        substrate = substrates.get(_id(substrate_map), substrate_map)
        overlays = [(o, bins) for o in substrate_map.iter("overlay") for bins in o.iter("bincodemap")]
        for overlay, bins in overlays:
            bin_map = _bin_map(bins, size, substrate_map.get("axisdirection", "").lower())
            semi_xml.define_bins(bin_map, bins.iter("bindefinition"), bins)
            bin_map.wafer = _id(substrate_map) or None
            bin_map.lot = substrate.findtext("lotid", "").strip() or None
            good = count(substrate.findtext("gooddevices"))
            if len(overlays) > 1:
                bin_map.note = joined(bin_map.note, f"overlay {overlay.get('mapname')} of several")
            elif good and good < bin_map.counts().total():  # some writers count every die as good
                bin_map.passes = good
            if bins in unclosed:
                bin_map.problem = CUT_OFF
            maps.append(bin_map)
    return semi_xml.wafers(maps, bool(unclosed), file.name, options.pass_bins)


def _id(element: Element) -> str:
    return element.get("substrateid", "").strip()


def _bin_map(bins: Element, size: Element | None, axes: str) -> BinMap:
    runs = bins.findall("bincode")
    if bins.get("maptype", "").lower() in ("2darray", "array") or not any("y" in run.attrib for run in runs):
        height, width = (None, None) if size is None else (count(size.get("y")), count(size.get("x")))
        # A layout of one device is the wafer itself, not its dies.
        return semi_xml.from_lines(runs, bins, *((None, None) if height == width == 1 else (height, width)))
    rightward, downward = -1 if "left" in axes else 1, 1 if "down" in axes else -1
    right, down = array("i"), array("i")
    codes: list[str] = []
    for run in runs:
        x, y = _coordinate(run.get("x", "0")), _coordinate(run.get("y", ""))
        more = semi_xml.split_codes(run.text, bins)
        check_size((1, len(more)))
        check_places(len(codes) + len(more))
        right.extend(range(rightward * x, rightward * (x + len(more)), rightward))
        down.extend([downward * y] * len(more))
        codes += more
    return BinMap.from_dies(right, down, codes)


def _coordinate(text: str) -> int:
    if not re.fullmatch(r"\s*[-+]?\d{1,9}\s*", text):
        raise InputError(f"has a BinCode whose coordinate '{text}' is not a whole number")
    return int(text)
