"""`train` and `resume`."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hrl_rollout.cli.signals import catch_signals
from hrl_rollout.core.communicator import Communicator
from hrl_rollout.core.errors import UserError
from hrl_rollout.parallel.launcher import launch, leave_step_without_mpi
from hrl_rollout.parallel.world import world

if TYPE_CHECKING:
    from hrl_rollout.training.trainer import Trainer

Overrides = Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Such as total_steps=1e6.")]
RunFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a run.")]
Ranks = Annotated[int | None, typer.Option(min=1, metavar="N", help="Train on this many MPI ranks, through mpiexec.")]


def train(
    source: Annotated[str, typer.Argument(metavar="PRESET|FILE|ID", help="A preset, a file or an environment.")],
    overrides: Overrides = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run's folder; a new one under runs/.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Instead of the config's.")] = None,
    ranks: Ranks = None,
) -> None:
    """Train an agent from a preset or a YAML file, or with settings that are chosen for an environment."""
    from hrl_rollout.config.reading import explained_config
    from hrl_rollout.runs.folder import folder_for

    signalled = catch_signals()
    communicator = _world_for(ranks)
    overrides = [*(overrides or []), *([] if seed is None else [f"seed={seed}"])]
    config, choices = explained_config(source, overrides)
    _be_on(ranks, ["train", *([f"--out={out}"] if out else []), "--", source, *overrides], signalled)
    if choices:
        config = config.parse(communicator.gather(config.model_dump())[0])  # ranks may measure a noisy task differently
        if communicator.rank == 0:
            print("\n".join(choices), flush=True)

    def start() -> "Trainer":
        from hrl_rollout.training.trainer import Trainer

        return Trainer(config, folder)

    with folder_for(out, Path(source.rpartition(":")[2]).stem, communicator) as folder:
        _run(start, folder, signalled)


def resume(folder: RunFolder, overrides: Overrides = None, ranks: Ranks = None) -> None:
    """Continue a run from its last checkpoint."""
    from hrl_rollout.runs import folder as run_folder

    signalled = catch_signals()
    communicator = _world_for(ranks)
    before = run_folder.RunFolder(folder).meta().get("ranks", 1)
    _be_on(ranks, ["resume", "--", str(folder), *(overrides or [])], signalled)

    def start() -> "Trainer":
        from hrl_rollout.training.trainer import Trainer

        trainer = Trainer.resume(folder, overrides or [])
        if communicator.rank == 0 and communicator.size != before:
            print(f"The number of ranks was {before}, and is now {communicator.size}.")
        return trainer

    _run(start, folder, signalled)


def _world_for(ranks: int | None) -> Communicator:
    if ranks is not None:
        leave_step_without_mpi(ranks)
    return world()


def _be_on(ranks: int | None, arguments: list[str], signalled: list[float]) -> None:
    """Start the command anew under mpiexec, if `--ranks` asks for that."""
    if ranks is None or ranks == world().size:
        return
    if world().size > 1:
        raise UserError(f"--ranks asks for {ranks}, but the launcher started {world().size}. Leave --ranks out.")
    if signalled:  # the ranks would never hear of it
        raise typer.Abort
    launch(ranks, arguments)


def _run(start: Callable[[], "Trainer"], folder: Path, signalled: list[float]) -> None:
    with start() as trainer:
        from hrl_rollout.cli.view import View
        from hrl_rollout.training.trainer import Stopped

        rank, size = trainer.communicator.rank, trainer.communicator.size
        view, place = View(trainer.config, trainer.loop.progress, quiet=rank > 0), shlex.quote(str(folder))

        def on_round() -> None:
            view.advance(trainer.loop.progress)
            if signalled:
                trainer.request_stop()

        trainer.on_round = on_round
        on_round()
        view.say(f"Training in {folder}{f' on {size} ranks' if size > 1 else ''}. {_describe_task(trainer)}")
        if trainer.note:
            view.say(trainer.note)
        try:
            with view.shown():
                while not trainer.done:
                    view.add_row(trainer.train()["metrics"])
        except Stopped:
            command = f"hrl-rollout resume {place}{f' --ranks {size}' if size > 1 else ''}"
            view.say(f"Saved at {view.spent(trainer.loop.progress)}. Continue with: {command}")
        else:
            view.say(f"Done after {view.spent(trainer.loop.progress)}. Score it with: hrl-rollout evaluate {place}")


def _describe_task(trainer: "Trainer") -> str:
    from hrl_rollout.goals.measuring import tolerances_in_words

    task = trainer.worker.policy.task
    space, judged = task.goal_space, "on arrival" if task.success == "arrival" else "at the last step"
    goals = f"Goals have {space.size} dimensions, and are met {tolerances_in_words(space)}, {judged}."
    return "\n".join([goals if space.size else "The task has no goals.", *task.notes])
