"""The report's figures."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from hrl_rollout.analysis.groups import Group
from hrl_rollout.analysis.runs import SUCCESS, Run
from hrl_rollout.analysis.statistics import curve, first_reaching
from hrl_rollout.core.types import level_suffix

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a name is a $
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "hrl_rollout",  # the same runs give the same bytes
    "pdf.fonttype": 42,  # TrueType, which publishers ask for
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}
_AXES = {"env_steps": "simulator steps", "wall_s": "wall time (s)"}
_MARKERS = "os^DvP"
_WIDTH = 5.4  # inches


class Plot(NamedTuple):
    section: str
    name: str
    """The stem of its files."""
    title: str
    svg: bytes
    pdf: bytes


class _Line(NamedTuple):
    label: str
    runs: Sequence[Run]
    column: str


def draw_plots(groups: Sequence[Group], threshold: float) -> list[Plot]:
    """Every plot for which the runs have data."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser finds the character in another font
        return [
            Plot(section, name, title, _saved(figure, "svg", "Date"), _saved(figure, "pdf", "CreationDate"))
            for section, name, title, figure in _figures(groups, threshold)
            if figure
        ]


def _figures(groups: Sequence[Group], threshold: float) -> Iterator[tuple[str, str, str, Figure | None]]:
    def compared(column: str, against: str = "env_steps") -> Figure | None:
        return _curves([_Line(group.label, group.runs, column) for group in groups], column, against)

    yield "Success", "success-steps", "Test success against steps", compared(SUCCESS)
    yield "Success", "success-time", "Test success against wall time", compared(SUCCESS, "wall_s")
    yield "Success", "steps-to-threshold", f"Steps to {threshold:.0%} test success", _arrivals(groups, threshold)
    yield "Success", "return", "Test return", compared("test/return")

    columns = sorted({column for group in groups for run in group.runs for column in run.columns})
    for h_level in sorted({int(match[1] or 0) for c in columns if (match := re.match(r"train(?:_(\d+))?/", c))}):
        section, suffix = f"Level {h_level}", level_suffix(h_level)
        met = "Subgoals met" if h_level else "Goals met"
        titles = {f"test{suffix}/success_rate": f"{met} in tests"} if h_level else {}
        titles[f"train{suffix}/success_rate"] = f"{met} in training"
        losses = [column for column in columns if column.startswith(f"train{suffix}/") and column.endswith("_loss")]
        titles |= {column: column.partition("/")[2] for column in losses}
        for column, title in titles.items():
            yield section, re.sub(r"\W+", "-", column), title, compared(column)

    for number, group in enumerate(groups, 1):
        for kind, title in (("unit_drawn", "Chance that a unit counts"), ("unit_success", "Unit success, unmasked")):
            units = sorted(int(match[1]) for c in columns if (match := re.fullmatch(rf"train/{kind}/(\d+)", c)))
            lines = [_Line(f"unit {unit}", group.runs, f"train/{kind}/{unit}") for unit in units]
            yield "Curriculum", f"{kind}-{number}", f"{title}: {group.label}", _curves(lines, f"train/{kind}")


def _curves(lines: Sequence[_Line], quantity: str, against: str = "env_steps") -> Figure | None:
    curves = {}
    for index, (_, runs, column) in enumerate(lines):
        held = [run.finished and column == SUCCESS for run in runs]
        if found := curve([run.series(column, against) for run in runs], held):
            curves[index] = found
    if not curves:
        return None
    labels = [textwrap.fill(lines[index].label, 75) for index in curves]
    legend_columns = max(1, min(4, 75 // (max(map(len, labels)) + 10)))
    figure, axes = _figure(3 + 0.18 * sum(label.count("\n") + 1 for label in labels) / legend_columns, against)
    handles = []
    for index, (x, y, counts) in curves.items():
        whole = counts == counts[0]
        handles += axes.plot(x[whole], y.value[whole], markevery=[0, -1], markersize=3.5, **_look(index))
        axes.plot(x, y.value, ":", color=_look(index)["color"])
        axes.fill_between(x, y.low, y.high, color=_look(index)["color"], alpha=0.15, linewidth=0)
    axes.set_xlim(left=0)
    axes.set_ylabel(quantity)
    if quantity.endswith(("success_rate", "unit_drawn", "unit_success")):
        axes.set_ylim(-0.02, 1.02)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(handles, labels, loc="outside lower center", ncols=legend_columns, frameon=False)
    return figure


def _arrivals(groups: Sequence[Group], threshold: float) -> Figure | None:
    """A dot where a run first reached the threshold, or an arrow where it ended without."""
    if all(math.isnan(run.last(SUCCESS)) for group in groups for run in group.runs):
        return None
    labels = [textwrap.fill(group.label, 28) for group in groups]
    figure, axes = _figure(max(3, 1 + len(groups) * (0.3 + 0.15 * max(text.count("\n") for text in labels))))
    for row, group in enumerate(groups):
        colour = _look(row)["color"]
        for run, shift in zip(group.runs, np.linspace(-0.3, 0.3, len(group.runs) + 2)[1:-1], strict=True):
            if math.isfinite(steps := first_reaching(*run.series(SUCCESS), threshold)):
                axes.plot(steps, row + shift, "o", color=colour)
            else:
                axes.plot(run.last("env_steps"), row + shift, ">", color=colour, fillstyle="none")
    axes.set_yticks(range(len(groups)), labels)
    axes.set(ylim=(len(groups) - 0.5, -0.5), xlim=(0, 1.05 * axes.get_xlim()[1]))
    axes.set_xlabel("simulator steps (● reached, ▷ not by then)")
    return figure


def _figure(height: float, against: str = "env_steps") -> tuple[Figure, Axes]:
    figure = Figure((_WIDTH, height), layout="constrained")
    axes = figure.add_subplot(xlabel=_AXES[against])
    if against == "env_steps":
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return figure, axes


def _look(index: int) -> dict[str, Any]:
    """A group keeps its colour in every plot. Past the tenth, the marker tells them apart."""
    return {"color": f"C{index % 10}", "marker": _MARKERS[index // 10 % len(_MARKERS)]}


def _saved(figure: Figure, kind: str, date_key: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=kind, metadata={date_key: None})
    figure.set_layout_engine("none")  # laying out takes half the time, and holds for the next format
    return content.getvalue()
