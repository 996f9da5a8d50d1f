"""The comparisons as a table and a chart."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.cases import Row
from benchmarks.harness import Figures


def _speed(figures: Figures) -> str:
    if "seconds" not in figures:
        return "-"
    rate = figures.get("images_a_second")
    spread = (figures.get("slowest", 0) - figures.get("fastest", 0)) / figures["seconds"] / 2
    return (f"{rate:,.1f}/s" if rate else f"{figures['seconds']:,.3f} s") + (f" +-{spread:.0%}" if spread else "")


def _both(row: Row, name: str) -> str:
    return " / ".join(f"{row[side][name]:,.0f}" if name in row[side] else "-" for side in ("ours", "theirs"))


def table(rows: list[Row]) -> list[list[str]]:
    """Medians, with half the range of the rounds."""
    return [
        ["case", "batch", "peer", "ratio", "ours", "theirs", "compile s", "peak MB", "note"],
        *(
            [
                row["case"],
                str(row["batch"] or "-"),
                row["peer"],
                f"{row['ratio']:.2f}x" if row["ratio"] else "-",
                _speed(row["ours"]),
                _speed(row["theirs"]),
                _both(row, "compile_seconds"),
                _both(row, "peak_mb"),
                row["note"],
            ]
            for row in rows
        ),
    ]


def draw_chart(rows: list[Row], device: str, path: Path) -> None:
    """A bar for each ratio, from 1."""
    rows = [row for row in rows if row["ratio"]]
    figure = Figure((8, 1.2 + 0.26 * len(rows)), layout="constrained")
    axes = figure.subplots()
    names = [f"{row['case']}{', batch ' + str(row['batch']) if row['batch'] else ''}: {row['peer']}" for row in rows]
    ratios = [row["ratio"] for row in rows]
    colours = ["#3b6ea5" if ratio >= 1 else "#c8553d" for ratio in ratios]
    bars = axes.barh(names, [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.2f}x" for ratio in ratios], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(min([1, *ratios]) / 2.5, max([2, *ratios]) * 2.5), title=device)
    axes.set_xlabel("times as fast as the peer")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    figure.savefig(path, dpi=110)
