"""Panels laid out as one picture: the scene or the goals on the left, and each level's Q on the right."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hrl_rollout.analysis.pictures.panels import Dimensions, Panel, QValues, Scene, TopDown, goal_label
from hrl_rollout.analysis.pictures.playback import Moment, Playback, colour
from hrl_rollout.core.types import Array

_DPI = 100
_VIEW, _GRAPH, _HEIGHT = 4.8, 2.88, 4.8  # inches; multiples of the 16 pixels that video codecs work in


class Picture:
    """`first` is any moment of the run. It tells which levels have a Q."""

    def __init__(self, playback: Playback, first: Moment, graph: bool) -> None:
        size = playback.task.goal_space.size
        views: list[Any] = [Scene] if playback.has_scene else []
        if size and not (playback.has_scene and playback.positions):
            views.append(TopDown if size in (2, 3) else Dimensions)
        with_q = [h_level for h_level, q in enumerate(first.q_values) if graph and q is not None]
        widths = [_VIEW] * len(views) + [_GRAPH] * bool(with_q)
        self._figure = figure = Figure((sum(widths), _HEIGHT), dpi=_DPI, layout="constrained")
        self._canvas: Any = FigureCanvasAgg(figure)
        grid = figure.add_gridspec(max(len(with_q), 1), len(widths), width_ratios=widths)
        self._panels: list[Panel] = [view(figure.add_subplot(grid[:, i]), playback) for i, view in enumerate(views)]
        self._panels += [QValues(figure.add_subplot(grid[i, -1]), playback, h) for i, h in enumerate(with_q)]
        if with_q:
            figure.axes[-1].set_xlabel("step")
        self._title = figure.suptitle("Episode", x=0.02, horizontalalignment="left")

        handles = [handle for axes in figure.axes for handle in axes.get_legend_handles_labels()[0]]
        if not handles:  # the balls in a scene
            levels = range(1, len(playback.levels))
            handles = [Line2D([], [], linestyle="", marker="o", color=colour(h), label=goal_label(h)) for h in levels]
        if handles:
            columns = int(sum(widths) // 1.6)
            figure.legend(
                handles=handles,
                loc="outside lower center",
                ncols=columns,
                frameon=False,
                fontsize="small",
                markerscale=0.7,
            )
        self._limits: list[tuple[float, ...]] = []

    def frame(self, number: int, moments: Sequence[Moment]) -> Array:
        """(height, width, 3) bytes. Axes and walls are drawn again only when some limits have changed."""
        moving = self._update(number, moments)
        if (limits := [tuple(axes.axis()) for axes in self._figure.axes]) != self._limits:
            for artist in moving:
                artist.set_visible(False)
            self._title.set_visible(True)  # it needs its room in the layout
            self._title.set_alpha(0)
            self._canvas.draw()
            self._limits, self._background = limits, self._canvas.copy_from_bbox(self._figure.bbox)
            self._title.set_alpha(1)
        self._canvas.restore_region(self._background)
        for artist in moving:
            artist.set_visible(True)
            self._figure.draw_artist(artist)
        return np.array(self._canvas.buffer_rgba())[..., :3]

    def save(self, path: Path, moments: Sequence[Moment]) -> None:
        """A still of a whole episode."""
        self._update(0, moments)
        self._figure.savefig(path, dpi=2 * _DPI)

    def _update(self, number: int, moments: Sequence[Moment]) -> list[Artist]:
        ending = {None: "", True: ": success", False: ": failure"}[moments[-1].success]
        self._title.set_text(f"Episode {number + 1}, step {moments[-1].step}{ending}")
        return [*(artist for panel in self._panels for artist in panel.update(moments)), self._title]
