"""`collect`."""

from pathlib import Path
from typing import Annotated

import typer

from hrl_rollout.cli.options import Episodes, Last, RunFolder, Seed


def collect(
    folder: RunFolder,
    out: Annotated[Path, typer.Option(metavar="PATH", help="OGBench's format if it ends in .npz, and else Minari's.")],
    overrides: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Other env.*.")] = None,
    episodes: Episodes = 100,
    seed: Seed = 0,
    noise: Annotated[
        float, typer.Option(min=0, metavar="X", help="Gaussian, on actions in [-1, 1]. If discrete, how often random.")
    ] = 0.0,
    last: Last = False,
) -> None:
    """Write a run's episodes as a dataset."""
    from hrl_rollout.api import calls

    steps, successes = calls.collect(folder, out, overrides or [], episodes=episodes, seed=seed, noise=noise, last=last)
    print(f"Wrote {out}. Episodes: {episodes:,}, of which {successes:,} succeeded. Steps: {steps:,}.")
