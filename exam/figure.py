"""The mask study's figure, in the style of `hrl-rollout report`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from exam.results import Results
from hrl_rollout.analysis.reports.canvas import Canvas, look
from hrl_rollout.analysis.statistics import Curve, curve


def draw_mask_study(results: Results, path: Path) -> None:
    """A panel for each task that has results. Without any, there is no figure."""
    study = results.paper.mask_study
    labels = list(dict.fromkeys(label for lines in study.values() for label in lines))
    panels = {task: curves for task, lines in study.items() if (curves := _curves(results, lines))}
    if not panels:
        path.unlink(missing_ok=True)
        return
    with Canvas().styled():
        figure, keys = Figure((max(5.4, 2.8 * len(panels)), 2.8), layout="constrained"), {}
        row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (task, curves) in zip(row, panels.items(), strict=True):
            for label, (x, y, _) in curves.items():
                style = look(labels.index(label))
                (keys[label],) = axes.plot(x, y.value, markevery=0.15, markersize=3.5, **style)
                axes.fill_between(x, y.low, y.high, color=style["color"], alpha=0.18, linewidth=0)
            axes.set(title=task, xlabel="Simulator steps", xlim=(0, None), ylim=(-0.02, 1.02))
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        row[0].set_ylabel("Test success")
        row[0].yaxis.set_major_formatter(PercentFormatter(1))
        figure.legend(keys.values(), keys, loc="outside lower center", ncols=len(keys))
        figure.savefig(path, metadata={"Date": None})


def _curves(results: Results, lines: dict[str, str]) -> dict[str, Curve]:
    """A run that has ended keeps its last value."""
    curves = {}
    for label, name in lines.items():
        tests = [np.array(run.tests) for run in results.of(results.paper.claims[name]).values() if run.tests]
        if found := curve([(each[:, 0], each[:, 1]) for each in tests], [True] * len(tests)):
            curves[label] = found
    return curves
