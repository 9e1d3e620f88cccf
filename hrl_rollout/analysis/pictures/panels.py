"""The parts of a picture of a hierarchy at work. Each draws an episode so far into its own axes."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from hrl_rollout.analysis.pictures.playback import Moment, Playback, colour
from hrl_rollout.core.types import Array
from hrl_rollout.envs.rendering import walls
from hrl_rollout.policies.landmarks import LandmarkPolicy

PATH_COLOUR = "#1d3f8f"
_FIRST_STEPS_SHOWN = 100


class Panel(Protocol):
    def update(self, moments: Sequence[Moment]) -> Sequence[Artist]:
        """Returns the artists that change from moment to moment, in the order to draw them."""


class Scene:
    """The simulator's own picture."""

    def __init__(self, axes: Axes, playback: Playback) -> None:
        axes.set_axis_off()
        self._playback = playback
        self._image = axes.imshow(np.zeros((1, 1, 3), np.uint8))

    def update(self, moments: Sequence[Moment]) -> Sequence[Artist]:
        pixels = self._playback.scene(moments[-1])
        self._image.set(data=pixels, extent=(0, pixels.shape[1], pixels.shape[0], 0))
        return [self._image]


class TopDown:
    """The first two goal dimensions: walls, landmarks, the path, and each level's goals."""

    def __init__(self, axes: Axes, playback: Playback) -> None:
        space = playback.task.goal_space
        self._axes = axes
        self._wraps = [dim for dim in space.angles if dim < 2]
        corners = walls(playback.env)
        axes.add_collection(PolyCollection(list(corners), facecolors="#b4bcc8", linewidths=0, antialiaseds=False))
        extent = [np.array([space.low, space.high])[:, :2], corners.reshape(-1, 2)]
        for level in playback.levels:
            if isinstance(level, LandmarkPolicy) and level.goal_space.dims[:2] == space.dims[:2]:
                nodes = level.graph.nodes[:, :2]
                axes.add_collection(LineCollection(list(nodes[level.graph.edges[:, :2]]), colors="#d5dbe3", lw=0.7))
                axes.plot(*nodes.T, ".", color="#97a3b3", markersize=3, label="landmarks")
                extent.append(nodes)
        low, high = np.concatenate(extent).min(0), np.concatenate(extent).max(0)
        margin = np.where(high > low, 0.02 * (high - low), 0.5)
        axes.set(xlim=(low[0] - margin[0], high[0] + margin[0]), ylim=(low[1] - margin[1], high[1] + margin[1]))
        if len(corners):
            axes.set_axis_off()
        else:
            axes.set(xlabel="goal dimension 0", ylabel="goal dimension 1")
        if playback.is_mujoco or any({0, 1} <= set(group.dims) for group in space.groups):
            axes.set_aspect("equal")
        self._past = [
            axes.plot([], [], "o", color=colour(h), markersize=3.5, label="earlier subgoals" if h == 1 else None)[0]
            for h in range(1, len(playback.levels))
        ]
        self._goals = _goal_markers(axes, len(playback.levels))
        (self._path,) = axes.plot([], [], color=PATH_COLOUR, linewidth=1.8, label="path")
        (self._here,) = axes.plot([], [], "o", color=PATH_COLOUR, markersize=7, clip_on=False)

    def update(self, moments: Sequence[Moment]) -> Sequence[Artist]:
        path = np.array([moment.achieved[:2] for moment in moments])
        goals = np.array([moment.goals[:, :2] for moment in moments])
        jumps = np.flatnonzero((np.abs(np.diff(path[:, self._wraps], axis=0)) > np.pi).any(axis=1))
        self._path.set_data(np.insert(path, jumps + 1, np.nan, axis=0).T)  # no line across where an angle wraps
        self._here.set_data(path[-1:].T)
        for h_level, line in enumerate(self._past, 1):
            line.set_data(np.unique(goals[:, h_level], axis=0).T)
        for marker, goal in zip(self._goals, goals[-1], strict=True):
            marker.set_data(goal[:, None])
        seen = np.concatenate([path, goals[-1]])
        self._axes.set(
            xlim=_widened(self._axes.get_xlim(), seen[:, 0]), ylim=_widened(self._axes.get_ylim(), seen[:, 1])
        )
        return [*self._past, self._path, *self._goals, self._here]


class Dimensions:
    """Goals of any size: each dimension's achieved value, beside what each level wants it to be."""

    def __init__(self, axes: Axes, playback: Playback) -> None:
        space = playback.task.goal_space
        self._axes = axes
        self._dims = np.arange(space.size)
        margin = 0.1 * (max(space.high) - min(space.low)) or 0.5
        axes.set(xlim=(-0.5, space.size - 0.5), ylim=(min(space.low) - margin, max(space.high) + margin))
        axes.set_xlabel("goal dimension")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        self._goals = _goal_markers(axes, len(playback.levels))
        (self._here,) = axes.plot([], [], "o", color=PATH_COLOUR, markersize=5, label="achieved")

    def update(self, moments: Sequence[Moment]) -> Sequence[Artist]:
        now = moments[-1]
        for line, values in zip([*self._goals, self._here], [*now.goals, now.achieved], strict=True):
            line.set_data(self._dims, values)
        self._axes.set_ylim(_widened(self._axes.get_ylim(), np.append(now.goals, now.achieved)))
        return [*self._goals, self._here]


class QValues:
    """One level's Q for its current decision, against simulator steps."""

    def __init__(self, axes: Axes, playback: Playback, h_level: int) -> None:
        self._axes = axes
        self._h_level = h_level
        axes.set_title(f"Q of level {h_level}", color=colour(h_level), fontsize="medium", loc="left")
        axes.set(xlim=(0, min(playback.task.episode_steps or np.inf, _FIRST_STEPS_SHOWN)), ylim=(-1, 0.1))
        (self._line,) = axes.plot([], [], color=colour(h_level), linewidth=1.2)

    def update(self, moments: Sequence[Moment]) -> Sequence[Artist]:
        values = np.array([moment.q_values[self._h_level] for moment in moments], float)
        self._line.set_data([moment.step for moment in moments], values)
        while moments[-1].step > (shown := self._axes.get_xlim()[1]):
            self._axes.set_xlim(0, 2 * shown)
        self._axes.set_ylim(_widened(self._axes.get_ylim(), values[np.isfinite(values)]))
        return [self._line]


def goal_label(h_level: int) -> str:
    return f"subgoal of level {h_level}" if h_level else "goal"


def _goal_markers(axes: Axes, levels: int) -> list[Line2D]:
    markers = axes.plot([], [], "*", color=colour(0), markersize=16, label=goal_label(0), clip_on=False)
    for h_level in range(1, levels):
        look: dict[str, Any] = {"markersize": max(6, 16 - 3 * h_level), "fillstyle": "none", "markeredgewidth": 2}
        markers += axes.plot([], [], "o", color=colour(h_level), label=goal_label(h_level), clip_on=False, **look)
    return markers


def _widened(limits: tuple[float, float], values: Array) -> tuple[float, float]:
    """Limits that hold `values`. They grow with room to spare and never shrink, so that the axes seldom jump."""
    low, high = float(values.min(initial=limits[0])), float(values.max(initial=limits[1]))
    spare = 0.2 * (high - low)
    return low - spare * (low < limits[0]), high + spare * (high > limits[1])
