"""Each call does what the command of its name does. `docs/python.md` has the arguments."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import rich

from hrl_rollout.api.notebook import NotebookView
from hrl_rollout.cli.view import View
from hrl_rollout.config.models import Config
from hrl_rollout.config.own_code import by_name
from hrl_rollout.config.reading import Overrides, explained_config, parse_overrides, plain
from hrl_rollout.core.types import State
from hrl_rollout.parallel.world import world
from hrl_rollout.runs.folder import folder_for
from hrl_rollout.training import evaluation
from hrl_rollout.training.trainer import Trainer

Folders = str | Path | Iterable[str | Path]


def train(
    source: str | Path | Mapping[str, Any] | Config,
    overrides: Overrides = (),
    out: str | Path | None = None,
    *,
    logger: Callable[[dict[str, float]], object] | None = None,
    quiet: bool = False,
) -> Path:
    """Train a preset, file or mapping to the end, and return the run's folder.

    Wherever a config names code, the class or function itself will do. `logger` gets each row of the log.
    """
    source = source.model_dump(mode="json") if isinstance(source, Config) else source
    config, choices = explained_config(by_name(source) if isinstance(source, Mapping) else source, _named(overrides))
    name = "run" if isinstance(source, Mapping) else Path(str(source).rpartition(":")[2]).stem
    if choices:
        config = Config.parse(world().gather(config.model_dump())[0])  # ranks may measure a noisy task differently
    with folder_for(out, name, world()) as folder, Trainer(config, folder) as trainer:
        is_first = trainer.communicator.rank == 0
        shows = is_first and not quiet
        view = (NotebookView if shows and rich.get_console().is_jupyter else View)(config, 0, quiet=not shows)
        trainer.on_round = lambda: view.advance(trainer.loop.progress)
        view.say("\n".join([*choices, f"Training in {folder}."]))
        with view.shown():
            while not trainer.done:
                view.add_row(row := trainer.train()["metrics"])
                if logger and is_first:
                    logger(row)
    return folder


def evaluate(
    run: str | Path,
    overrides: Overrides = (),
    *,
    episodes: int = 100,
    seed: int = 0,
    last: bool = False,
    by: str | Sequence[str] = (),
    details: bool = False,
) -> dict[str, Any]:
    """Score the run's best or `last` policy on fresh episodes, perhaps under other `env.*` or `obs_noise_coeff`."""
    episodes, seed = plain([episodes, seed])
    quantities = [by] if isinstance(by, str) else by
    records: list[State] = []
    keep = records.append if details else None
    scores = evaluation.evaluate(
        run, episodes, seed, last=last, overrides=_named(overrides), by=quantities, on_episode=keep
    )
    return scores | ({"details": records} if details else {})


def report(
    runs: Folders | Mapping[str, Folders],
    out: str | Path = "report.html",
    *,
    threshold: float = 0.9,
    metrics: Iterable[str] | Mapping[str, str] = (),
    size: float | tuple[float, float] = 5.4,
) -> Path:
    """Compare the runs in or under these folders, which may come by label. Returns the folder of the plots."""
    from hrl_rollout.analysis.canvas import Canvas
    from hrl_rollout.analysis.report import write_report

    if isinstance(runs, Mapping):
        pairs = [(str(label), folder) for label, folders in runs.items() for folder in _paths(folders)]
        labels, folders = [label for label, _ in pairs], [folder for _, folder in pairs]
    else:
        labels, folders = [], _paths(runs)
    words = (
        metrics
        if isinstance(metrics, Mapping)
        else dict.fromkeys([metrics] if isinstance(metrics, str) else metrics, "")
    )
    canvas = Canvas(*np.ravel(size).tolist())
    return write_report(folders, Path(out), float(threshold), labels, words, canvas)


def _named(overrides: Overrides) -> dict[str, Any]:
    changes = by_name(overrides) if isinstance(overrides, Mapping) else parse_overrides(overrides)
    return {"env.id": None} | changes if changes.get("env.factory") else changes


def _paths(folders: Folders) -> list[Path]:
    return [Path(folders)] if isinstance(folders, str | os.PathLike) else [Path(folder) for folder in folders]
