"""`evaluate`."""

import json
from typing import Annotated

import typer

from hrl_rollout.cli.train import RunFolder


def evaluate(
    folder: RunFolder,
    episodes: Annotated[int, typer.Option(min=1, metavar="N")] = 100,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Chooses the episodes.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object with every test metric.")] = False,
) -> None:
    """Score a run's best policy on fresh episodes, without exploration or mask."""
    from hrl_rollout.training import loading

    scores = loading.evaluate(folder, episodes, seed)
    summary = f"Success {scores['success_rate']:.0%} over {episodes} episodes; mean return {scores['test/return']:.4g}."
    print(json.dumps(scores) if as_json else summary)
