"""`collect`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from hrl_rollout.cli.train import RunFolder
from hrl_rollout.core.errors import UserError


def collect(
    folder: RunFolder,
    out: Annotated[Path, typer.Option(metavar="PATH", help="OGBench's format if it ends in .npz, and else Minari's.")],
    overrides: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Other env.*.")] = None,
    episodes: Annotated[int, typer.Option(min=1, max=10**7, metavar="N")] = 100,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Chooses the episodes.")] = 0,
    noise: Annotated[
        float, typer.Option(min=0, metavar="X", help="Gaussian, on actions in [-1, 1]. If discrete, how often random.")
    ] = 0.0,
    last: Annotated[bool, typer.Option("--last", help="Use the last checkpoint instead of the best.")] = False,
) -> None:
    """Write a run's episodes as a dataset."""
    if not math.isfinite(noise):
        raise UserError(f"--noise must be a finite number, not {noise}.")

    from hrl_rollout.datasets import collecting

    steps, successes = collecting.collect(folder, out, episodes, seed, noise, last, overrides or [])
    print(f"Wrote {out}. Episodes: {episodes:,}, of which {successes:,} succeeded. Steps: {steps:,}.")
