"""Markdown tables and SVG plots. Every ± and error bar is Student's 95% interval of a mean."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import mean

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from scipy import stats

# Told apart also without colour vision.
COLOURS = ["#0072b2", "#56b4e9", "#d55e00", "#e69f00"]
MARKERS = "osD^"
# Text stays text, which keeps the files small, and equal results give equal files.
matplotlib.rcParams.update(
    {"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
)


def margin(values: Sequence[float]) -> float | None:
    return float(stats.sem(values) * stats.t.ppf(0.975, len(values) - 1)) if len(values) > 1 else None


def with_interval(values: Sequence[float], style: str = ".2f") -> str:
    if not values:
        return ""
    half = margin(values)
    return f"{mean(values):{style}}" + ("" if half is None else f" ± {half:{style.lstrip('+')}}")


def span(values: Sequence[float], style: str = ".2f") -> str:
    if len(values) == 1:
        return f"{values[0]:{style}}"
    return f"{mean(values):{style}} ({min(values):{style}} to {max(values):{style}})"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


def _save(figure: Figure, file: Path, caption: str) -> str:
    lines, names = figure.axes[0].get_legend_handles_labels()
    if names:
        figure.legend(lines, names, loc="outside upper center", ncols=len(names), frameon=False)
    figure.savefig(file, metadata={"Date": None, "Creator": None})
    return f"![{caption}]({file.name})"


def line_plots(file: Path, x: Sequence[float], panels: Mapping[str, Mapping[str, Sequence[Sequence[float]]]]) -> str:
    """For each panel and series, the mean and the range of several runs' curves."""
    figure = Figure((8, 5.2), layout="constrained")
    for axes, (title, series) in zip(figure.subplots(2, len(panels) // 2).flat, panels.items(), strict=True):
        for colour, dashes, (name, curves) in zip(COLOURS, ["-", "--"] * 2, series.items(), strict=True):
            axes.fill_between(x, np.min(curves, 0), np.max(curves, 0), color=colour, alpha=0.12, linewidth=0)
            axes.plot(x, np.mean(curves, 0), dashes, color=colour, label=name)
        axes.set_title(title, loc="left", fontsize=9)
    figure.supxlabel("Candidates trained", fontsize=9)
    return _save(figure, file, "; ".join(panels))


def dot_plot(file: Path, x_label: str, y_label: str, rows: Mapping[str, Mapping[str, Sequence[float]]]) -> str:
    """For each row and series, the mean of some runs and its interval."""
    names = list(next(iter(rows.values())))
    figure = Figure((7, 0.9 + len(rows) * (0.12 + 0.07 * len(names))), layout="constrained")
    axes = figure.subplots()
    for i, name in enumerate(names):
        offset = 0.7 * ((i + 0.5) / len(names) - 0.5)
        points = [(y + offset, row[name]) for y, row in enumerate(rows.values()) if row[name]]
        axes.errorbar(
            [mean(values) for _, values in points],
            [y for y, _ in points],
            xerr=[margin(values) or 0 for _, values in points],
            fmt=MARKERS[i],
            markersize=4,
            color=COLOURS[i],
            label=name,
        )
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(xlabel=x_label, ylabel=y_label, ylim=(len(rows) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)
    return _save(figure, file, x_label)
