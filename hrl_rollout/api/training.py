"""A run from its start to its end, for scripts, notebooks and the commands alike."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hrl_rollout.api.calls import named
from hrl_rollout.api.naming import by_name
from hrl_rollout.api.view import View
from hrl_rollout.config.checked import handing_on
from hrl_rollout.config.models import Config
from hrl_rollout.config.reading import Overrides, explained_config
from hrl_rollout.envs.contract.measuring import tolerances_in_words
from hrl_rollout.parallel.world import world
from hrl_rollout.runs import upgrade
from hrl_rollout.runs.folder import folder_for

if TYPE_CHECKING:
    from hrl_rollout.training.trainer import Trainer

Source = str | Path | Mapping[str, Any] | Config
RowLogger = Callable[[dict[str, float]], object]


def train(
    source: Source,
    overrides: Overrides = (),
    out: str | Path | None = None,
    *,
    logger: RowLogger | None = None,
    quiet: bool = False,
) -> Path:
    """Train a preset, file or mapping to the end, and return the run's folder.

    Wherever a config names code, the class or function itself will do. `logger` gets each row of the log.
    """
    with new_run(source, overrides, out, quiet) as (trainer, folder):
        finish(trainer, folder, View(trainer.config, 0, quiet), logger)
    return folder


def load_config(source: str | Path | Mapping[str, Any], overrides: Overrides = ()) -> Config:
    """Read a preset by name, a YAML file or a mapping, and apply overrides such as `levels.1.horizon=30`."""
    return explained_config(upgrade.source(source), overrides)[0]


def read(source: Source, overrides: Overrides) -> tuple[Config, list[str]]:
    source = source.model_dump(mode="json") if isinstance(source, Config) else source
    source = by_name(source) if isinstance(source, Mapping) else upgrade.source(source)
    return explained_config(source, named(overrides))


@contextmanager
def new_run(
    source: Source, overrides: Overrides, out: str | Path | None, quiet: bool = False
) -> Iterator[tuple[Trainer, Path]]:
    with handing_on():
        config, choices = read(source, overrides)
        if choices:
            config = Config.parse(world().gather(config.model_dump())[0])  # ranks may measure a noisy task differently
            if not (quiet or world().rank):
                print(*choices, sep="\n", flush=True)

        from hrl_rollout.training.trainer import Trainer

        name = Path(str(source).rpartition(":")[2]).stem if isinstance(source, str | Path) else "run"
        with folder_for(out, name, world()) as folder, Trainer(config, folder) as trainer:
            yield trainer, folder


def finish(
    trainer: Trainer, folder: Path, view: View, logger: RowLogger | None = None, signals: Sequence[object] = ()
) -> None:
    """Train to the end. Once there are `signals`, the trainer saves and raises `Stopped`."""

    def on_round() -> None:
        view.advance(trainer.loop.progress)
        if signals:
            trainer.request_stop()

    trainer.on_round = on_round
    on_round()
    view.say("\n".join(filter(None, _introduction(trainer, folder))))
    with view.shown():
        while not trainer.done:
            view.add_row(row := trainer.train()["metrics"])
            if logger and trainer.communicator.rank == 0:
                logger(row)


def _introduction(trainer: Trainer, folder: Path) -> list[str | None]:
    task, ranks = trainer.worker.policy.task, trainer.communicator.size
    space, judged = task.goal_space, "on arrival" if task.success == "arrival" else "at the last step"
    goals = f"Goals have {space.size} dimensions, and are met {tolerances_in_words(space)}, {judged}."
    place = f"Training in {folder}{f' on {ranks} ranks' if ranks > 1 else ''}."
    return [f"{place} {goals if space.size else 'The task has no goals.'}", *task.notes, trainer.note]
