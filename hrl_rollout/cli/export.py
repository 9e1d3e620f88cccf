"""`export`."""

from pathlib import Path
from typing import Annotated

import typer

from hrl_rollout.cli.options import Last, RunFolder


def export(
    folder: RunFolder,
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="The model that gives actions.")] = Path("policy.onnx"),
    last: Last = False,
    policy: Annotated[str | None, typer.Option(metavar="ID", help="With several agents: whose policy.")] = None,
) -> None:
    """Write a run's best policy as ONNX: raw observations in, the simulator's actions out."""
    from hrl_rollout.api import calls

    files, action_repeat = calls.export(folder, out, last=last, policy=policy)
    print(f"Wrote {', '.join(map(str, files))}.")
    if action_repeat > 1:
        print(f"Hold each action for {action_repeat} simulator steps, as in training.")
