"""SEMI G85: XML with a `Map` for each wafer."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from wafer_jax.files.file import File
from wafer_jax.wafer.formats import semi_xml
from wafer_jax.wafer.formats.bin_map import BinMap
from wafer_jax.wafer.formats.header import count, first
from wafer_jax.wafer.formats.options import Options
from wafer_jax.wafer.formats.remarks import CUT_OFF
from wafer_jax.wafer.map import WaferMap

_WAFER_ID = ("waferid", "substrateid", "substratenumber", "slotnumber")


def matches(head: bytes) -> bool:
    """By its outer elements."""
    return semi_xml.has_tag(head, b"Map") and (semi_xml.has_tag(head, b"Device") or b"G85" in head)


def read(file: File, options: Options) -> Iterator[WaferMap]:
    """A wafer for each `Data`."""
    root, unclosed = semi_xml.parse(file)
    maps = []
    for substrate in filter(semi_xml.is_wafer, root.iter("map")):
        for device in substrate.findall("device"):
            # The rows belong inside Device, but some writers put them beside it.
            holder = device if device.find(".//row") is not None else substrate
            for data in holder.findall("data") or [holder]:
                maps.append(_bin_map(substrate, device, data))
                if data in unclosed:
                    maps[-1].problem = CUT_OFF
    return semi_xml.wafers(maps, bool(unclosed), file.name, options.pass_bins)


def _bin_map(substrate: Element, device: Element, data: Element) -> BinMap:
    rows = data.findall("row")
    bin_map = semi_xml.from_lines(rows, device, count(device.get("rows")), count(device.get("columns")))
    semi_xml.define_bins(bin_map, list(device.iter("bin")) or substrate.iter("bin"), device)
    details = {name: value.strip() for name, value in (device.attrib | substrate.attrib).items() if value.strip()}
    bin_map.lot, bin_map.wafer = details.get("lotid"), first(details, _WAFER_ID)
    return bin_map
