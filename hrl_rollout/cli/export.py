"""`export`."""

from pathlib import Path
from typing import Annotated

import typer

from hrl_rollout.cli.train import RunFolder
from hrl_rollout.core.errors import UserError


def export(
    folder: RunFolder,
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="The model that gives actions.")] = Path("policy.onnx"),
    last: Annotated[bool, typer.Option("--last", help="Export the last checkpoint instead of the best.")] = False,
    policy: Annotated[str | None, typer.Option(metavar="ID", help="With several agents: whose policy.")] = None,
) -> None:
    """Write a run's best policy as ONNX: raw observations in, the simulator's actions out."""
    from hrl_rollout.exporting import agent
    from hrl_rollout.runs.loading import open_run

    config, policies, *_ = open_run(folder, last)
    choices = list(policies) if config.multiagent else list(policies)[:1]
    if policy not in choices and (policy is not None or len(choices) > 1):
        raise UserError(f"Give --policy, one of: {', '.join(choices)}.")
    top = policies[policy or choices[0]]
    print(f"Wrote {', '.join(map(str, agent.export(top, out)))}.")
    if top.task.action_repeat > 1:
        print(f"Hold each action for {top.task.action_repeat} simulator steps, as in training.")
