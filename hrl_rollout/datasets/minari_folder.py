"""Minari's datasets, through Minari. Nothing is downloaded, and no environment that one names is made."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hrl_rollout.core.errors import UserError, missing_extra
from hrl_rollout.core.task import GOAL_KEYS, SUCCESS_KEYS, Task
from hrl_rollout.core.types import Array
from hrl_rollout.datasets.table import Table, check_memory

Steps = Mapping[str, Any]
"""One episode, under the names of Minari's `EpisodeBuffer`. Observations and infos have one more row than the rest."""


def find_minari(path: str) -> Path | None:
    """The folder with the data: under `path`, or that of the local dataset with this id."""
    root = Path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser()
    own = Path(path).expanduser()
    return next(
        (each for each in (own / "data", own, root / path / "data") if (each / "metadata.json").is_file()), None
    )


def read_minari(folder: Path, task: Task) -> Table:
    minari = require_minari()
    try:
        stated = minari.dataset.minari_storage.MinariStorage.read_raw_metadata(folder)
        if not {"observation_space", "action_space"} <= stated.keys():  # Minari would run the code that it names
            raise UserError("its metadata.json does not state the spaces. Save it again with a current Minari.")
        dataset = minari.MinariDataset(folder)
        episodes: Iterator[Steps] = map(vars, dataset.iterate_episodes())
        return as_table(episodes, dataset.total_steps + dataset.total_episodes, task)
    except UserError:
        raise
    except ImportError as error:  # for another storage format than HDF5
        raise UserError(str(error)) from None
    except (OSError, ValueError, LookupError, TypeError, AttributeError, AssertionError, RuntimeError) as error:
        raise UserError(f"Minari cannot read it, so it may be truncated or damaged: {error!r:.300}.") from None


def write_minari(folder: Path, name: str, episodes: Iterable[Steps], env: Any) -> None:
    minari = require_minari()
    folder.mkdir()
    storage = minari.dataset.minari_storage.MinariStorage.new(
        folder / "data", env.observation_space, env.action_space, jpeg_encoding=False
    )
    storage.update_episodes(minari.data_collector.EpisodeBuffer(**steps) for steps in episodes)
    name = re.sub(r"[^-\w]", "-", name)
    dataset_id = name if re.search(r".-v\d+$", name) else f"{name}-v0"
    storage.update_metadata({"dataset_id": dataset_id, "minari_version": minari.__version__})


def as_table(episodes: Iterable[Steps], rows: int, task: Task) -> Table:
    """`rows` counts the episodes' observations."""
    columns: dict[str, Array] = {}
    ends, terminated, succeeded = [-1], [], []
    for steps in episodes:
        own = _observed(steps["observations"], task) | {name: _flat(steps[name]) for name in ("actions", "rewards")}
        if not columns:
            check_memory(rows * sum(values.shape[1] for values in own.values()))
            columns = {name: np.zeros((rows, values.shape[1]), np.float32) for name, values in own.items()}
        start, length = ends[-1] + 1, len(own["actions"])
        for name, values in own.items():
            columns[name][start : start + length + (name not in ("actions", "rewards"))] = values
        ends.append(start + length)
        terminated.append(steps["terminations"][-1])
        infos = steps["infos"] or {}
        succeeded += [np.all(infos[key][-1]) for key in SUCCESS_KEYS if key in infos][:1]
    if not columns:
        raise UserError("it has no episodes.")
    return Table(
        **{name: column[: ends[-1] + 1] for name, column in columns.items()},
        ends=np.array(ends[1:]),
        terminated=np.array(terminated, bool),
        succeeded=np.array(succeeded) if len(succeeded) == len(terminated) else None,
    )


def require_minari() -> Any:
    try:
        import minari
    except ImportError:
        raise missing_extra("A Minari dataset", "datasets") from None
    return minari


def _observed(observations: Any, task: Task) -> dict[str, Array]:
    if not (task.keys and isinstance(observations, Mapping) and set(GOAL_KEYS) <= set(observations)):
        return {"observations": _flat(observations)}
    *own, achieved, desired = (observations[key] for key in task.keys)
    return {"observations": _flat(tuple(own)), "achieved_goals": _flat(achieved), "desired_goals": _flat(desired)}


def _flat(values: Any) -> Array:
    """Nested columns as one (rows, width) array, in the order of `Task.flatten`."""
    if isinstance(values, Mapping):
        values = tuple(values[key] for key in sorted(values))
    if isinstance(values, tuple):
        return np.concatenate([_flat(part) for part in values], axis=1)
    return np.asarray(values).reshape(len(values), -1)
