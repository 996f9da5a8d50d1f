"""Writes STDF V4, for tests and for example files: `stdf_bytes({"01": cells}, lot="A1")`."""

import struct

import numpy as np

from wafer_jax.wafer.map import FAIL

FAILED, NO_VERDICT = 0x08, 0x10


def _string(text):
    data = text if isinstance(text, bytes) else text.encode()
    return bytes([len(data)]) + data


class Records:
    """A method for each kind of record, in one byte order."""

    def __init__(self, order="<"):
        self.order = order

    def record(self, kind, subkind, layout="", *values, tail=b""):
        body = struct.pack(self.order + layout, *values) + tail
        return struct.pack(self.order + "HBB", len(body), kind, subkind) + body

    def start(self, lot="LOT1"):
        """A FAR and a MIR."""
        far = self.record(0, 10, "BB", 2 if self.order == "<" else 1, 4)
        names = b"".join(map(_string, (lot, "PART", "NODE", "TESTER", "JOB")))
        return far + self.record(1, 10, "IIB3sHc", 0, 0, 1, b"P  ", 65535, b" ", tail=names)

    def wcr(self, pos_x=b"R", pos_y=b"U"):
        return self.record(2, 30, "fffBchhcc", 0, 0, 0, 0, b"D", -32768, -32768, pos_x, pos_y)

    def wir(self, wafer, head=1):
        return self.record(2, 10, "BBI", head, 255, 0, tail=_string(wafer))

    def wrr(self, wafer, parts, head=1):
        """With `wafer` None, the record ends before its id."""
        tail = b"" if wafer is None else _string(wafer)
        return self.record(2, 20, "BB6I", head, 255, 0, parts, *[2**32 - 1] * 4, tail=tail)

    def ptr(self, number, head=1):
        return self.record(15, 10, "IBBBBf", number, head, 1, 0, 0, 1.0, tail=_string(f"test {number}"))

    def prr(self, x, y, hard, flags, soft=65535, head=1, tail=b""):
        return self.record(5, 20, "BBBHHHhh", head, 1, flags, 0, hard, soft, x, y, tail=tail)

    def bin(self, number, verdict, soft=False):
        """An HBR or an SBR."""
        return self.record(1, 50 if soft else 40, "BBHIc", 255, 0, number, 0, verdict)

    def mrr(self):
        return self.record(1, 20, "I", 0)

    def dies(self, cells, head=1, tests=0, flags=(0, FAILED), bins=(1, 5)):
        """A PIR, `tests` PTRs and a PRR for each die. X grows right and Y up, from the middle."""
        opening = self.record(5, 10, "BB", head, 1) + b"".join(self.ptr(n, head) for n in range(tests))
        top, left = (size // 2 for size in cells.shape)
        return [
            opening + self.prr(column - left, top - row, bins[failed], flags[failed], head=head)
            for row, column in np.argwhere(cells).tolist()
            for failed in [int(cells[row, column] == FAIL)]
        ]

    def wafer(self, wafer, cells, **settings):
        dies = self.dies(cells, **settings)
        return self.wir(wafer) + b"".join(dies) + self.wrr(wafer, len(dies))


def stdf_bytes(wafers, lot="LOT1", order="<", tests=0):
    """A whole file. `wafers` maps each wafer id to its cells; passes go in bin 1, and fails in 5."""
    records = Records(order)
    body = b"".join(records.wafer(wafer, cells, tests=tests) for wafer, cells in wafers.items())
    tables = records.bin(1, b"P") + records.bin(5, b"F")
    return records.start(lot) + records.wcr() + body + tables + records.mrr()
