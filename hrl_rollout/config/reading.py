"""From a preset or file, and dotted overrides, to a validated config."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from hrl_rollout.config.models import Config
from hrl_rollout.config.yaml_text import YesOrNo, parse_yaml, read_yaml, texts
from hrl_rollout.core.errors import UserError, suggest
from hrl_rollout.core.learner import flat_keys
from hrl_rollout.core.settings import Count
from hrl_rollout.learners.registry import find_learner

Overrides = str | Iterable[str] | Mapping[str, Any]
"""One or several `KEY=VALUE` strings whose values are YAML, or a mapping from dotted keys to values."""

_ENV_ID = re.compile(r"[\w.]+:[\w/-]+|[\w.:/-]+-v\d+")
_LEARNER_KEY = re.compile(r"((?:levels|multiagent)\..+?\.learner)\.(.+)")


def load_config(source: str | Path | Mapping[str, Any], overrides: Overrides = ()) -> Config:
    """Read a preset by name, a YAML file or a mapping, and apply overrides such as `levels.1.horizon=30`.

    `auto`, or an environment's id in place of a preset, measures the task first and chooses the settings.
    """
    return explained_config(source, overrides)[0]


def explained_config(source: str | Path | Mapping[str, Any], overrides: Overrides = ()) -> tuple[Config, list[str]]:
    """The same, with lines that explain what `auto` chose."""
    changes, lines = parse_overrides(overrides), list[str]()
    if isinstance(source, str) and _ENV_ID.fullmatch(source) and not Path(source).exists():
        source = {"env": {"id": source}, "levels": "auto"}
    data = plain(source) if isinstance(source, Mapping) else read_yaml(find_config(source))
    if changes.get("levels", data.get("levels")) == "auto":
        lines = choose_levels(data, changes)
    elif "minimise" in changes:
        raise UserError("minimise guides `auto`. With levels of your own, set their learner.updates_per_step.")
    config = _overridden(data, changes)
    for where, text in texts(config.model_dump()):  # a typed setting has been read by its type
        if isinstance(text, YesOrNo):
            raise UserError(f"{where}: {text} could be text or a boolean. Write true or false, or put it in quotes.")
    return config, lines


def choose_levels(data: dict[str, Any], changes: dict[str, Any]) -> list[str]:
    """Complete `data`. Only the changes that need its levels are left to be made."""
    from hrl_rollout.config.auto import chosen_settings

    if changes.get("env.factory"):
        changes.setdefault("env.id", None)
    for key in [key for key in changes if not key.startswith(("levels.", "time_scales"))]:
        set_key(data, key, changes.pop(key))
    settings, lines = chosen_settings(data, changes)
    for key, value in settings.items():
        set_key(data, key, value)
    return lines


def _overridden(data: dict[str, Any], changes: dict[str, Any]) -> Config:
    _resolve_time_scales(data, data.pop("time_scales", None), lambda h: data["levels"][h].get("horizon"))
    scales = changes.pop("time_scales", None)
    old = data.get("curriculum")
    if isinstance(old, dict) and changes.get("curriculum.name", old.get("name")) != old.get("name"):
        old.pop("options", None)  # they were the other curriculum's
    for key, value in changes.items():
        set_key(data, key, value)
        _drop_other_spelling(data, key, changes)

    def overridden_horizon(h_level: int) -> Any:
        restated = {"levels", f"levels.{h_level}", f"levels.{h_level}.horizon"} & changes.keys()
        return data["levels"][h_level].get("horizon") if restated else None

    _resolve_time_scales(data, scales, overridden_horizon)
    return Config.parse(data)


def _drop_other_spelling(data: dict[str, Any], key: str, changes: Mapping[str, Any]) -> None:
    """A built-in learner's option has two keys, and an override of either replaces both."""
    if not (match := _LEARNER_KEY.fullmatch(key)):
        return
    where, name = match.groups()
    learner = reduce(lambda node, part: node[int(part) if isinstance(node, list) else part], where.split("."), data)
    if not (isinstance(learner, dict) and isinstance(options := learner.get("options"), dict)):
        return
    overridden = options.keys() if name == "options" else {name.removeprefix("options.")}
    if twice := learner.keys() & options.keys() & overridden:
        kind = changes.get(f"{where}.name", learner.get("name", "ddpg"))
        for each in twice & flat_keys(find_learner(str(kind)).Options):
            del (learner if name.startswith("options") else options)[each]


def presets() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"  # wheel, checkout
    return {path.stem: path for path in sorted(folder.glob("*.yaml"), key=lambda path: path.stem)}


def find_config(source: str | Path) -> Path:
    known = presets()
    if Path(source).is_file():
        return Path(source)
    if str(source) in known:
        return known[str(source)]
    if Path(source).is_dir():
        raise UserError(f"{source} is a folder. Name a preset or a YAML file, or continue a run with `resume`.")
    raise UserError(f"There is no preset or file '{source}'. {suggest(str(source), known)}")


def parse_overrides(overrides: Overrides) -> dict[str, Any]:
    if isinstance(overrides, Mapping):
        return dict(plain(overrides))
    changes: dict[str, Any] = {}
    for override in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, value = override.partition("=")
        if not (equals and key.strip() and value.strip()):
            raise UserError(f"Cannot read the override '{override}'. Write KEY=VALUE, as in total_steps=1e6.")
        changes.pop(key.strip(), None)  # so that they are made in the order given
        changes[key.strip()] = parse_yaml(value, f"The value of {key}")
    return changes


def plain(value: Any) -> Any:
    """A copy with NumPy's values and paths as a config file holds them, so that a run and its resume see the same."""
    if isinstance(value, Mapping):
        return {plain(key): plain(each) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(plain, value))
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def set_key(data: dict[str, Any], key: str, value: Any) -> None:
    node: Any = data
    parts = key.split(".")
    for depth, part in enumerate(parts):
        parent = ".".join(parts[:depth])
        index: Any = part
        if isinstance(node, list):
            if not (part.isdecimal() and (index := int(part)) < len(node)):
                raise UserError(f"{key}: {parent} is a list of {len(node)}, counted from 0.")
        elif not isinstance(node, dict):
            raise UserError(f"{key}: {parent} is a single value, with no keys under it.")
        if depth == len(parts) - 1:
            node[index] = value
        elif isinstance(node, dict) and node.get(index) is None:
            node[index] = {}
        node = node[index]


def _resolve_time_scales(data: dict[str, Any], scales: Any, stated_horizon: Callable[[int], Any]) -> None:
    """Write `time_scales`, which run from the bottom up, into the levels' horizons."""
    levels = data.get("levels")
    if scales is not None and data.get("multiagent"):
        raise UserError("time_scales are for a hierarchy, and multiagent policies are flat. Remove them.")
    if scales is None or not (isinstance(levels, list) and all(isinstance(level, dict) for level in levels)):
        return
    try:
        horizons = TypeAdapter(list[Count]).validate_python(
            scales if isinstance(scales, list) else str(scales).split(",")
        )
    except ValidationError:
        raise UserError(
            f"time_scales: cannot read {scales!r}. Write horizons from the bottom up, as in 25,10."
        ) from None
    if len(horizons) not in (len(levels), len(levels) - 1):
        raise UserError(f"time_scales has {len(horizons)} horizons for {len(levels)} levels. Give one per level.")
    for h_level, horizon in zip(reversed(range(len(levels))), horizons, strict=False):
        if (stated := stated_horizon(h_level)) not in (None, horizon):
            raise UserError(
                f"time_scales gives levels.{h_level} a horizon of {horizon}, but it has {stated}. Keep one."
            )
        levels[h_level]["horizon"] = horizon
