"""`train` and `resume`."""

import itertools
import shlex
import signal
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from hrl_rollout.training.trainer import Trainer

Overrides = Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Such as total_steps=1e6.")]
RunFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a run.")]

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, name)]


def train(
    source: Annotated[str, typer.Argument(metavar="PRESET|FILE", help="See `hrl-rollout presets`.")],
    overrides: Overrides = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run's folder; a new one under runs/.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Instead of the config's.")] = None,
) -> None:
    """Train an agent from a preset or a YAML file."""
    from hrl_rollout.training.config_file import load_config

    config = load_config(source, [*(overrides or []), *([] if seed is None else [f"seed={seed}"])])
    folder = out or _new_folder(Path(source).stem)

    def start() -> "Trainer":
        from hrl_rollout.training.trainer import Trainer

        return Trainer(config, folder)

    _run(start, folder)


def resume(folder: RunFolder, overrides: Overrides = None) -> None:
    """Continue a run from its last checkpoint."""

    def start() -> "Trainer":
        from hrl_rollout.training.trainer import Trainer

        return Trainer.resume(folder, overrides or [])

    _run(start, folder)


def _new_folder(name: str) -> Path:
    candidates = (Path("runs") / (name if number == 1 else f"{name}-{number}") for number in itertools.count(1))
    return next(path for path in candidates if not path.exists())


def _run(start: Callable[[], "Trainer"], folder: Path) -> None:
    signalled: list[int] = []
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda number, frame: signalled.append(number))
    with start() as trainer:
        from hrl_rollout.cli.view import View
        from hrl_rollout.training.trainer import Stopped

        view, place = View(trainer.config, trainer.rounds.env_steps), shlex.quote(str(folder))

        def on_round() -> None:
            view.advance(trainer.rounds.env_steps)
            if signalled:
                trainer.request_stop()

        trainer.on_round = on_round
        on_round()
        print(f"Training in {folder}. {_describe_task(trainer)}", flush=True)
        try:
            with view.shown():
                while not trainer.done:
                    view.add_row(trainer.train()["metrics"])
        except Stopped:
            print(f"Saved at {trainer.rounds.env_steps:,} steps. Continue with: hrl-rollout resume {place}")
        else:
            print(f"Done after {trainer.rounds.env_steps:,} steps. Score it with: hrl-rollout evaluate {place}")


def _describe_task(trainer: "Trainer") -> str:
    task = trainer.worker.policy.task
    if not task.goal_space.size:
        return "The task has no goals."
    tolerances = ", ".join(dict.fromkeys(f"{group.tolerance:g}" for group in task.goal_space.groups))
    judged = "on arrival" if task.success == "arrival" else "at the last step"
    return f"Goals have {task.goal_space.size} dimensions, and are met within {tolerances}, {judged}."
