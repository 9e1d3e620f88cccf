"""Minari's datasets, through Minari. Nothing is downloaded, and no environment that one names is made."""

import io
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gymnasium.envs.registration import EnvSpec

from hrl_rollout.core.errors import UserError, missing_extra, warn
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array
from hrl_rollout.datasets.episodes import Steps, as_arrays, joined
from hrl_rollout.datasets.table import check_memory


def find_minari(path: str) -> Path | None:
    """The folder with the data: under `path`, or that of the local dataset with this id."""
    root, own = _root(), Path(path).expanduser()
    return next(
        (each for each in (own / "data", own, root / path / "data") if (each / "metadata.json").is_file()), None
    )


def read_minari(folder: Path, task: Task, info_keys: Sequence[str], spec: EnvSpec | None) -> dict[str, Array]:
    minari = require_minari()
    try:
        stated = minari.dataset.minari_storage.MinariStorage.read_raw_metadata(folder)
        if not {"observation_space", "action_space"} <= stated.keys():  # Minari would run the code that it names
            raise UserError("its metadata.json does not state the spaces. Save it again with a current Minari.")
        if spec and stated.get("env_spec"):
            _check_source(json.loads(stated["env_spec"]), spec)
        dataset = minari.MinariDataset(folder)
        if dataset.total_episodes:
            width = sum(column[0].size for column in as_arrays(vars(dataset[0]), task, info_keys).values())
            check_memory(width * (dataset.total_steps + dataset.total_episodes))
        return joined(map(vars, dataset.iterate_episodes()), task, info_keys)
    except UserError:
        raise
    except ImportError as error:  # for another storage format than HDF5
        raise UserError(str(error)) from None
    except (OSError, ValueError, LookupError, TypeError, AttributeError, AssertionError, RuntimeError) as error:
        raise UserError(f"Minari cannot read it, so it may be truncated or damaged: {error!r:.300}.") from None


def minari_id(out: Path) -> str:
    """Among Minari's own datasets, the id must be the folder's place. Any other name there breaks `minari list`."""
    if not (out := out.resolve()).is_relative_to(root := _root().resolve()):
        name = re.sub(r"[^-\w]", "-", out.name)
        return name if re.search(r".-v\d+$", name) else f"{name}-v0"
    if not re.fullmatch(r"([-\w]{2,}/)*[-\w]+-v\d+", place := out.relative_to(root).as_posix()):
        raise UserError(f"In {root}, Minari needs a name like NAME-v0 or GROUP/NAME-v0, not {place}. Change --out.")
    return place


def write_minari(folder: Path, dataset_id: str, episodes: Iterable[Steps], env: Any) -> None:
    minari = require_minari()
    import h5py

    # HDF5 crashes the process if the disk fills up under it, so the file is made in memory.
    image, lengths = io.BytesIO(), list[int]()
    with h5py.File(image, "w", track_order=True) as file:
        for number, steps in enumerate(episodes):
            lengths.append(len(steps["rewards"]))
            _store(group := file.create_group(f"episode_{number}"), {k: v for k, v in steps.items() if k != "seed"})
            group.attrs.update(id=number, seed=steps["seed"], total_steps=lengths[-1])
    (data := folder.resolve() / "data").mkdir(parents=True)
    storage = minari.dataset.minari_storage.MinariStorage.new(
        data, env.observation_space, env.action_space, env.spec and _storable(env.spec), jpeg_encoding=False
    )
    (data / "main_data.hdf5").write_bytes(image.getbuffer())
    counts = {"total_episodes": len(lengths), "total_steps": sum(lengths), "dataset_size": storage.get_size()}
    storage.update_metadata(counts | {"dataset_id": dataset_id, "minari_version": minari.__version__})


def require_minari() -> Any:
    try:
        import minari
    except ImportError:
        raise missing_extra("A Minari dataset", "datasets") from None
    return minari


def _root() -> Path:
    return Path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser()


def _check_source(stated: Mapping[str, Any], spec: EnvSpec) -> None:
    """Another version or variant of an environment, such as its dense one, may well have made the same steps."""
    other_name = re.sub(r"-v\d+$", "", stated["id"]) != re.sub(r"-v\d+$", "", spec.id)
    if other_name and stated["entry_point"] != _storable(spec).entry_point:
        raise UserError(
            f"it was made in {stated['id']}, and this run is in {spec.id}. Change env.id, or if their steps are the "
            "same, remove env_spec from its metadata.json."
        )
    theirs, ours = stated.get("kwargs") or {}, json.loads(json.dumps(spec.kwargs, default=repr))
    keys = (theirs.keys() | ours.keys()) - {"render_mode", "max_episode_steps"}
    if unlike := sorted(key for key in keys if theirs.get(key) != ours.get(key)):
        warn(f"The dataset was made in {stated['id']} with other arguments than this run's: {', '.join(unlike)}.")


def _storable(spec: EnvSpec) -> EnvSpec:
    """JSON holds no class, and Gymnasium cannot apply again a wrapper whose arguments it has not noted."""
    entry: Any = spec.entry_point
    entry = f"{entry.__module__}:{entry.__qualname__}" if hasattr(entry, "__qualname__") else str(entry)
    wrappers = tuple(each for each in spec.additional_wrappers if each.kwargs is not None)
    return replace(spec, entry_point=entry, vector_entry_point=None, additional_wrappers=wrappers)


def _store(group: Any, columns: Mapping[str, Any]) -> None:
    for name, values in columns.items():
        values = {f"_index_{n}": part for n, part in enumerate(values)} if isinstance(values, tuple) else values
        if isinstance(values, Mapping):
            _store(group.create_group(name), values)
        else:  # without a fixed length, Minari can add to an episode
            data = values.astype(object) if values.dtype.kind == "U" else values
            group.create_dataset(name, data=data, maxshape=(None, *values.shape[1:]))
