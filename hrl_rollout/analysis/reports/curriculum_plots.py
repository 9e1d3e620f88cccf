"""A curriculum that chooses goals, at work: what it has covered, and where its goals lay as training went on."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from hrl_rollout.analysis.reports.axis_labels import X_AXES
from hrl_rollout.analysis.reports.canvas import Canvas, saved
from hrl_rollout.analysis.reports.groups import Group
from hrl_rollout.analysis.reports.plots import Plot, draw_plots
from hrl_rollout.analysis.reports.tables import as_csv
from hrl_rollout.analysis.runs import Run
from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.core.types import Array, State
from hrl_rollout.runs.checkpoints import Checkpoints

_SECTION = "Curriculum"
_CURVES = {
    "train/goal_coverage": "Coverage of achieved goals",
    "train/goal_entropy": "Entropy of achieved goals (nats)",
    "train/goal_distance": "Distance from chosen goal to the task's",
}


def curriculum_plots(groups: Sequence[Group], canvas: Canvas) -> list[Plot]:
    """Nothing, unless some run has chosen goals. Each group's picture is of its first run."""
    logged = {name for group in groups for run in group.runs for name in _CURVES if len(run.series(name)[0])}
    metrics = {name: words for name, words in _CURVES.items() if name in logged}
    plots = [plot._replace(section=_SECTION) for plot in draw_plots(groups, 0, metrics, canvas)] if metrics else []
    for number, group in enumerate(groups, 1):
        if (memory := _memory(run := group.runs[0])) and len(trail := memory["trail"]):
            with canvas.styled():
                figure = _picture(trail, memory["achieved"], memory["task_goals"], canvas)
                files = {kind: saved(figure, kind) for kind in ("svg", "pdf")}
            names = ["env_steps", *(f"goal_{dim}" for dim in range(trail.shape[1] - 1))]
            files["csv"] = as_csv([dict(zip(names, row, strict=True)) for row in trail.tolist()])
            title = f"Chosen goals: {group.label}, seed {run.config.get('seed', 0)}"
            plots.append(Plot(_SECTION, f"chosen-goals-{number}", title, files))
    return plots


def _memory(run: Run) -> State | None:
    if "train/goal_distance" not in run.columns:
        return None
    try:
        state = Checkpoints(run.path).latest(with_replay=False)
    except UserError as error:
        warn(f"There is no picture of the goals that {run.path} chose. {error}")
        return None
    return state and state["rounds"]["curriculum"]["memory"]


def _picture(trail: Array, achieved: Array, task_goals: Array, canvas: Canvas) -> Figure:
    """In the two dimensions in which the chosen goals spread most, or against time if there is only one."""
    steps, goals = trail[:, 0], trail[:, 1:]
    figure, axes = canvas.figure("env_steps", min(0.85 * canvas.width, 4.6), 2)
    dims = np.sort(goals.std(0).argsort()[-2:])
    axes.set_ylabel(f"Goal dimension {dims[-1]}")
    if len(dims) == 1:
        axes.scatter(steps, goals[:, 0], s=5, linewidths=0)
        return figure
    x, y = dims
    axes.set_xlabel(f"Goal dimension {x}")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(False)
    axes.scatter(achieved[:, x], achieved[:, y], s=2, c="0.8", linewidths=0, rasterized=True, label="achieved")
    dots = axes.scatter(goals[:, x], goals[:, y], s=7, c=steps, linewidths=0, rasterized=True, label="chosen")
    axes.scatter(task_goals[-20:, x], task_goals[-20:, y], s=16, c="red", marker="x", lw=0.7, label="the task's")
    figure.set_dpi(200)
    figure.colorbar(dots, label=X_AXES["env_steps"], format=EngFormatter(sep=""))
    figure.legend(loc="outside lower center", ncols=3, markerscale=2)
    return figure
