"""What SEMI's two XML maps, G85 and E142, have in common. Tags and attributes are taken in lower case."""

import io
import re
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, ParseError

from wafer_jax.errors import InputError
from wafer_jax.files.file import File
from wafer_jax.wafer.formats.bin_map import BinMap, judged
from wafer_jax.wafer.formats.bins import bin_code, cut_codes, quality
from wafer_jax.wafer.formats.header import count
from wafer_jax.wafer.formats.limits import check_places, split_rows
from wafer_jax.wafer.formats.remarks import CUT_OFF
from wafer_jax.wafer.map import FAIL, NO_DIE, PASS, WaferMap

MAX_TAGS = 10_000_000

_DIGITS = {"ascii": 1, "hexadecimal": 2, "hex": 2, "decimal": 3, "integer2": 4}
_ENDS_EARLY = {3, 5, 6, 20}  # expat's codes


def has_tag(head: bytes, tag: bytes) -> bool:
    """Whether this is XML, in UTF-8 or UTF-16, that opens such an element near its start."""
    if not head[:256].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<"):
        return False
    return re.search(rb"<(\w+:)?" + tag + rb"[\s>]", head.replace(b"\0", b""), re.IGNORECASE) is not None


def parse(file: File) -> tuple[Element, list[Element]]:
    """The root, and the elements that are left open if the file is cut off."""
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import iterparse

    root, content = None, file.load().lstrip()
    if content.count(b"<") > MAX_TAGS:
        raise InputError(f"is over the limit of {MAX_TAGS:,} XML tags")
    unclosed: list[Element] = []
    try:
        for event, element in iterparse(io.BytesIO(content), ("start", "end")):
            if event == "end":
                unclosed.pop()
                continue
            element.tag = _local(element.tag)
            element.attrib = {_local(name): value for name, value in element.attrib.items()}
            unclosed.append(element)
            root = unclosed[0]
    except DefusedXmlException:
        raise InputError("declares XML entities, which a wafer map has no use for; remove them") from None
    except (ParseError, LookupError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        if getattr(error, "code", None) not in _ENDS_EARLY or not unclosed:
            raise InputError(f"is XML that is damaged, or not in the encoding it declares ({error})") from None
    assert root is not None
    return root, unclosed


def _local(name: str) -> str:
    return name.rpartition("}")[2].lower()


def is_wafer(element: Element) -> bool:
    """Strips and trays use the same schemas."""
    return element.get("substratetype", "").strip().lower() in ("wafer", "")


def split_codes(text: str | None, settings: Element, width: int | None = None) -> list[str]:
    """The bins in a run of them. `settings` has the BinType and NullBin."""
    text, null = text or "", settings.get("nullbin", "")
    kind = settings.get("bintype", "").strip().lower()
    if kind and kind not in _DIGITS:
        raise InputError(f"has BinType {settings.get('bintype')}; Ascii, Decimal, HexaDecimal or Integer2 is read")
    digits = _DIGITS.get(kind) or len(null) or 1
    check_places(len(text) // (digits + 1))
    if digits == 1 and (null == " " or len(text) == width):
        return [code for code in text if code not in "\r\n\t"]
    words = text.split()
    if kind == "decimal" and all(len(word) <= 5 for word in words):
        return words
    return [code for word in words for code in cut_codes(word, digits)]


def from_lines(lines: list[Element], settings: Element, height: int | None, width: int | None) -> BinMap:
    """A map whose rows are these elements, or which is all in one."""
    texts = [line.text or "" for line in lines]
    if len(texts) != 1 or height == 1:
        rows = split_rows(texts, lambda text: split_codes(text, settings, width))
    elif width:
        whole = split_codes(texts[0], settings, width)
        rows = [whole[start : start + width] for start in range(0, len(whole), width)]
    else:
        rows = split_rows(texts[0].strip().splitlines(), lambda text: split_codes(text, settings))
    bin_map = BinMap.from_rows(rows)
    bin_map.check_shape(rows, height, width or max(map(len, rows), default=0))
    return bin_map


def define_bins(bin_map: BinMap, definitions: Iterable[Element], settings: Element) -> None:
    """Record what the bin table and the NullBin say."""
    meanings: dict[str, dict[int, bool]] = {}
    for definition in definitions:
        if (meaning := _meaning(definition)) is not None:
            known = meanings.setdefault(bin_code(definition.get("bincode", "")), {})
            known[meaning] = known.get(meaning, False) or count(definition.get("bincount")) != 0
    for code, known in meanings.items():
        # Of a code defined more than once, the definitions that count no dies give way.
        used = {meaning for meaning, has_dies in known.items() if has_dies} or set(known)
        if {PASS, FAIL} <= used and code in bin_map.codes:
            bin_map.problem = f"the file defines bin {code} as both passing and failing"
        bin_map.stated[code] = max(used)
    if null := bin_code(settings.get("nullbin", "")):
        bin_map.stated[null] = NO_DIE
    bin_map.stated |= {code: NO_DIE for code in bin_map.codes if not code.strip("._") and code not in meanings}
    bin_map.clear_corners()


def _meaning(definition: Element) -> int | None:
    said = quality(definition.get("binquality", ""))
    described = quality(definition.get("bindescription", ""))
    # Writers that know only Pass and Fail mark reference and PCM dies as failed.
    if said is not None:
        return NO_DIE if (said, described) == (FAIL, NO_DIE) else said
    if described is not None:
        return described
    return PASS if definition.get("pick", "").lower() == "true" else None


def wafers(maps: list[BinMap], cut: bool, source: str, pass_bins: frozenset[str]) -> Iterator[WaferMap]:
    """The file's wafers, then an error if it is cut off where no wafer shows it."""
    yield from judged(maps, source, pass_bins)
    if cut and not any(bin_map.problem == CUT_OFF for bin_map in maps):
        raise EOFError
    if not maps:
        raise InputError("holds no bin map of a wafer; maps of strips and trays are not read")
