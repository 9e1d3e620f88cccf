"""`evaluate`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from hrl_rollout.cli.train import RunFolder


def evaluate(
    folder: RunFolder,
    episodes: Annotated[int, typer.Option(min=1, max=10**7, metavar="N")] = 100,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Chooses the episodes.")] = 0,
    last: Annotated[bool, typer.Option("--last", help="Score the last checkpoint instead of the best.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object with every test metric.")] = False,
    video: Annotated[Path | None, typer.Option(metavar="FILE", help="Film the first episodes: GIF or MP4.")] = None,
    render: Annotated[bool, typer.Option("--render", help="Show the same live, in a window.")] = False,
    shown: Annotated[int, typer.Option(min=1, metavar="N", help="How many of the episodes to film or show.")] = 3,
    top_down: Annotated[bool, typer.Option("--top-down", help="Film the goals' plot, which needs no OpenGL.")] = False,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="That plot as a still: PNG, SVG or PDF.")] = None,
    graph: Annotated[bool, typer.Option(help="Plot each level's Q beside the picture.")] = True,
) -> None:
    """Score a run's best policy on fresh episodes, without exploration or mask."""
    if video or render or plot:
        from hrl_rollout.analysis import showing

        showing.check_outputs(video, plot, render)
        if video or render:
            showing.film(folder, video, render, min(shown, episodes), seed, graph, scene=not top_down, last=last)
        if plot:
            showing.plot_episode(folder, plot, seed, graph, last)
        for path in filter(None, (video, plot)):
            print(f"Wrote {path}.", file=sys.stderr if as_json else sys.stdout, flush=True)

    from hrl_rollout.training import evaluation

    scores = evaluation.evaluate(folder, episodes, seed, last=last)
    summary = f"Success {scores['success_rate']:.0%} over {episodes} episodes; mean return {scores['test/return']:.4g}."
    for name, score in scores.items():
        if name.startswith("test/task/"):
            summary += f"\n  Task {name.removeprefix('test/task/')}: {score:.0%}"
    print(json.dumps(scores) if as_json else summary)
