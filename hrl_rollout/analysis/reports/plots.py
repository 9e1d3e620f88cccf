"""The report's figures."""

import math
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from hrl_rollout.analysis.reports.axis_labels import X_AXES, in_words, is_share, level_of
from hrl_rollout.analysis.reports.canvas import Canvas, Files, as_files, look
from hrl_rollout.analysis.reports.chosen_goals import chosen_goals, unit_labels
from hrl_rollout.analysis.reports.groups import Group
from hrl_rollout.analysis.reports.tables import episodes_per_test
from hrl_rollout.analysis.runs import SUCCESS, Run
from hrl_rollout.analysis.statistics import Curve, curve, first_reaching
from hrl_rollout.core.environment import SPENT
from hrl_rollout.core.errors import UserError, suggest
from hrl_rollout.core.types import level_suffix

_MARKERS_PER_LINE = 6
_GOALS = {
    "train/goal_coverage": "Coverage of achieved goals",
    "train/goal_entropy": "Entropy of achieved goals (nats)",
    "train/goal_distance": "Distance from chosen goal to the task's",
}
_UNITS = {"unit_drawn": "Decisions at which a unit counts", "unit_success": "Unit success, in recent episodes"}


class Plot(NamedTuple):
    section: str
    name: str
    """The stem of its files."""
    title: str
    files: Files


class _Line(NamedTuple):
    label: str
    runs: Sequence[Run]
    column: str


def draw_plots(groups: Sequence[Group], threshold: float, metrics: Mapping[str, str], canvas: Canvas) -> list[Plot]:
    """One plot for each of `metrics`, which maps columns to their axes' words. Without any, all the usual ones."""
    plotter, plots = Plotter(groups, canvas), dict[str, Plot]()
    usual = chain(plotter.success(threshold), plotter.levels(), plotter.curriculum())
    with canvas.styled():
        for plot in plotter.chosen(metrics) if metrics else usual:
            if plot.files:
                name = re.sub(r"\W+", "-", plot.name)[:100]
                name += f"-{len(plots)}" if name.lower() in plots else ""
                plots[name.lower()] = plot._replace(name=name)
    return list(plots.values())


class Plotter:
    """Each public method gives a section of the page."""

    def __init__(self, groups: Sequence[Group], canvas: Canvas) -> None:
        self._groups, self._canvas = groups, canvas
        runs = [run for group in groups for run in group.runs]
        self._columns = sorted({name for run in runs for name in run.columns if len(run.series(name)[0])})
        self._against = "updates" if any(run.axis == "updates" for run in runs) else "env_steps"

    def chosen(self, metrics: Mapping[str, str]) -> Iterator[Plot]:
        for column, words in metrics.items():
            if column not in self._columns:
                raise UserError(f"No run has logged the metric '{column}'. {suggest(column, self._columns)}")
            yield Plot("Metrics", column, words or in_words(column), self._compared(column, words))

    def success(self, threshold: float) -> Iterator[Plot]:
        unit = "updates" if self._against == "updates" else "steps"
        yield Plot("Success", f"success-{unit}", f"Test success against {unit}", self._compared(SUCCESS))
        for column in (name for name in self._columns if name.startswith(f"test/{SPENT}")):
            yield Plot("Success", column, f"{in_words(column)}, with the budget dashed", self._compared(column))
        title = "Test success against wall time"
        yield Plot("Success", "success-time", title, self._compared(SUCCESS, against="wall_s"))
        title = f"{unit.capitalize()} to {threshold:.0%} test success"
        yield Plot("Success", f"{unit}-to-threshold", title, self._arrivals(threshold))
        yield Plot("Success", "return", "Test return", self._compared("test/return"))

    def levels(self) -> Iterator[Plot]:
        for h_level in sorted({level for column in self._columns if (level := level_of(column)) is not None}):
            suffix, met = level_suffix(h_level), "Subgoals met" if h_level else "Goals met"
            titles = {f"test{suffix}/success_rate": f"{met} in tests"} if h_level else {}
            titles[f"train{suffix}/success_rate"] = f"{met} in training"
            if (masked := f"train{suffix}/masked_success_rate") in self._columns:
                titles[f"train{suffix}/success_rate"] += ", whatever the curriculum asked for"
                titles[masked] = "The curriculum's own goals met in training"
            for column in self._columns:
                if level_of(column) == h_level and (column.endswith("_loss") or "/custom/" in column):
                    titles[column] = in_words(column)
            for column, title in titles.items():
                yield Plot(f"Level {h_level}", column, title, self._compared(column))

    def curriculum(self) -> Iterator[Plot]:
        for column, words in _GOALS.items():
            yield Plot("Curriculum", column, words, self._compared(column, words))
        for label, _, runs in self._groups:
            named = unit_labels(runs[0])
            for kind, words in _UNITS.items():
                units = sorted(int(m[1]) for c in self._columns if (m := re.fullmatch(rf"train/{kind}/(\d+)", c)))
                lines = [_Line(named.get(unit, f"unit {unit}"), runs, f"train/{kind}/{unit}") for unit in units]
                files = self._curves(lines, words, self._against)
                yield Plot("Curriculum", f"{kind}-{label}", f"{words}: {label}", files)
            title = f"Chosen goals: {label}, seed {runs[0].seed}"
            yield Plot("Curriculum", f"chosen-goals-{label}", title, chosen_goals(runs[0], self._canvas))

    def _compared(self, column: str, words: str = "", against: str = "") -> Files:
        lines = [_Line(group.label, group.runs, column) for group in self._groups]
        return self._curves(lines, words or in_words(column), against or self._against)

    def _curves(self, lines: Sequence[_Line], words: str, against: str) -> Files:
        curves: dict[int, Curve] = {}
        for index, (_, runs, column) in enumerate(lines):
            held = [run.finished and column == SUCCESS for run in runs]
            episodes = episodes_per_test(runs) if column == SUCCESS else 0
            if found := curve([run.series(column, against) for run in runs], held, episodes):
                curves[index] = found
        if not curves:
            return {}
        keys = [(lines[index].label, Line2D([], [], markersize=3.5, **look(index))) for index in curves]
        figure, axes = self._canvas.with_legend(against, words, keys)
        rows = []
        for index, (x, y, counts) in curves.items():
            whole, colour = counts == counts[0], look(index)["color"]
            marked = np.searchsorted(x, np.linspace(x[0], x[whole][-1], _MARKERS_PER_LINE)).tolist()
            axes.plot(x[whole], y.value[whole], markevery=marked, markersize=3.5, clip_on=False, **look(index))
            axes.plot(x, y.value, ":", color=colour)
            axes.fill_between(x, y.low, y.high, color=colour, alpha=0.18, linewidth=0)
            spending = (
                run.spending.get(lines[index].column.removeprefix(f"test/{SPENT}")) for run in lines[index].runs
            )
            for budget in {each["budget"] for each in spending if each}:
                axes.axhline(budget, linestyle="--", linewidth=0.8, color=colour)
            for point in np.stack([x, *y, counts], 1).tolist():
                numbers = zip((against, "iqm", "low", "high", "runs"), point, strict=True)
                rows.append({"label": lines[index].label, **dict(numbers)})
        axes.set_xlim(left=0)
        if is_share(lines[0].column) and all(((y.value >= 0) & (y.value <= 1)).all() for _, y, _ in curves.values()):
            axes.set_ylim(-0.02, 1.02)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        return as_files(figure, rows)

    def _arrivals(self, threshold: float) -> Files:
        """A dot where a run first reached the threshold, or an arrow where it ended without."""
        if SUCCESS not in self._columns:
            return {}
        groups, canvas, against, rows = self._groups, self._canvas, self._against, []
        labels = [textwrap.fill(group.label, canvas.characters(0.38 * canvas.width)) for group in groups]
        text = len(groups) * canvas.line_height * (1 + max(label.count("\n") for label in labels))
        figure, axes = canvas.figure(against, max(min(0.62 * canvas.width, 3), 1 + 1.5 * text), 0.6 + 0.8 * text)
        for place, group in enumerate(groups):
            for run, shift in zip(group.runs, np.linspace(-0.3, 0.3, len(group.runs) + 2)[1:-1], strict=True):
                reached = math.isfinite(x := first_reaching(*run.series(SUCCESS, against), threshold))
                x, marker, fill = (x, "o", "full") if reached else (run.last(against), ">", "none")
                axes.plot(x, place + shift, marker, markersize=5, color=look(place)["color"], fillstyle=fill)
                rows.append({"label": group.label, "seed": run.seed, against: x, "reached": reached})
        axes.set_yticks(range(len(groups)), labels)
        axes.set(ylim=(len(groups) - 0.5, -0.5), xlim=(0, 1.05 * axes.get_xlim()[1]))
        axes.set_xlabel(f"{X_AXES[against]} to {threshold:.0%}\n● reached, ▷ not by then")
        return as_files(figure, rows)
