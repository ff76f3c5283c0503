"""Draws the headline cases as bars."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.timing import Result
from benchmarks.workloads import PROGRAMS

HEADLINES = [
    *PROGRAMS,
    *(f"{dtype} floor" for dtype in ("int8", "int32", "int64", "bfloat16", "float32")),
    *(f"{dtype} remainder" for dtype in ("int32", "int64", "float32")),
    *("float32 real", "uint8 / 255", "(65536, 3) / (3)", "1024², divisor transposed"),
]


def draw(results: list[Result], caption: str, path: Path) -> None:
    """Draws every case that raced torch if none of them is a headline."""
    speedups = {r.name: r.speedups["torch"] for r in results if "torch" in r.speedups}
    shown = {name: speedups[name] for name in HEADLINES if name in speedups} or speedups
    figure = Figure(figsize=(7.5, 1 + 0.21 * len(shown)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(shown), list(shown.values()), color="#2f6fb0")
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.margins(x=0.08, y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title("Times as fast as PyTorch, on one thread", loc="left")
    axes.set_xlabel(caption, fontsize="small")
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
