"""`train` and `resume`."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hrl_rollout.cli.options import NewFolder, Overrides, RunFolder
from hrl_rollout.cli.signals import catch_signals
from hrl_rollout.core.errors import UserError
from hrl_rollout.parallel.launcher import launch, leave_step_without_mpi
from hrl_rollout.parallel.world import world

if TYPE_CHECKING:
    from hrl_rollout.training.trainer import Trainer

Ranks = Annotated[int | None, typer.Option(min=1, metavar="N", help="Train on this many MPI ranks, through mpiexec.")]


def train(
    source: Annotated[str, typer.Argument(metavar="PRESET|FILE|ID", help="A preset, a file or an environment.")],
    overrides: Overrides = None,
    out: NewFolder = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Instead of the config's.")] = None,
    ranks: Ranks = None,
) -> None:
    """Train an agent from a preset or a YAML file, or with settings that are chosen for an environment."""
    from hrl_rollout.api import training

    signalled = catch_signals()
    overrides = [*(overrides or []), *([] if seed is None else [f"seed={seed}"])]
    arguments = ["train", *([f"--out={out}"] if out else []), "--", source, *overrides]
    _join(ranks, arguments, signalled, check=lambda: training.read(source, overrides))
    with training.new_run(source, overrides, out) as (trainer, folder):
        _finish(trainer, folder, signalled)


def resume(folder: RunFolder, overrides: Overrides = None, ranks: Ranks = None) -> None:
    """Continue a run from its last checkpoint."""
    from hrl_rollout.runs import folder as run_folder

    signalled = catch_signals()
    meta = run_folder.RunFolder(folder).meta
    _join(ranks, ["resume", "--", str(folder), *(overrides or [])], signalled, check=meta)
    before, now = meta().get("ranks", 1), world().size

    from hrl_rollout.training.trainer import Trainer

    with Trainer.resume(folder, overrides or []) as trainer:
        if now != before and world().rank == 0:
            print(f"The number of ranks was {before}, and is now {now}.")
        _finish(trainer, folder, signalled)


def _join(ranks: int | None, arguments: list[str], signalled: list[float], check: Callable[[], object]) -> None:
    """Join the other ranks. If `--ranks` asks for some, `check` for mistakes and start anew under mpiexec."""
    if ranks is not None:
        leave_step_without_mpi(ranks)
    if world().size == ranks or ranks is None:
        return
    if world().size > 1:
        raise UserError(f"--ranks asks for {ranks}, but the launcher started {world().size}. Leave --ranks out.")
    check()
    if signalled:  # the ranks would never hear of it
        raise typer.Abort
    launch(ranks, arguments)


def _finish(trainer: "Trainer", folder: Path, signalled: list[float]) -> None:
    from hrl_rollout.api.training import finish
    from hrl_rollout.api.view import View
    from hrl_rollout.training.trainer import Stopped

    view = View(trainer.config, trainer.loop.progress)
    place, size = shlex.quote(str(folder)), trainer.communicator.size
    try:
        finish(trainer, folder, view, signals=signalled)
    except Stopped:
        command = f"hrl-rollout resume {place}{f' --ranks {size}' if size > 1 else ''}"
        view.say(f"Saved at {view.spent(trainer.loop.progress)}. Continue with: {command}")
    else:
        view.say(f"Done after {view.spent(trainer.loop.progress)}. Score it with: hrl-rollout evaluate {place}")
