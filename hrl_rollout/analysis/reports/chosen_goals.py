"""What a curriculum left in a checkpoint: its units' names, and a picture of where its goals lay over time."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from hrl_rollout.analysis.reports.axis_labels import X_AXES
from hrl_rollout.analysis.reports.canvas import Canvas, Files, as_files
from hrl_rollout.analysis.runs import Run
from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.core.types import Array
from hrl_rollout.runs.checkpoints import Checkpoints


def unit_labels(run: Run) -> dict[int, str]:
    """There are none where the checkpoint is missing, or older than the names."""
    try:
        state = Checkpoints(run.path).latest(with_replay=False) if "train/unit_drawn/0" in run.columns else None
    except UserError:
        return {}
    names = state and state["rounds"].get("unit_names")
    return {unit: f"unit {unit}: {name}" for unit, name in enumerate(names or ())}


def chosen_goals(run: Run, canvas: Canvas) -> Files:
    try:
        state = Checkpoints(run.path).latest(with_replay=False) if "train/goal_distance" in run.columns else None
    except UserError as error:
        warn(f"There is no picture of the goals that {run.path} chose. {error}")
        return {}
    memory = state and state["rounds"]["curriculum"]["memory"]
    if not (memory and len(trail := memory["trail"])):
        return {}
    names = ["env_steps", *(f"goal_{dim}" for dim in range(trail.shape[1] - 1))]
    figure = _picture(trail, memory["achieved"], memory["task_goals"], canvas)
    return as_files(figure, [dict(zip(names, row, strict=True)) for row in trail.tolist()])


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
