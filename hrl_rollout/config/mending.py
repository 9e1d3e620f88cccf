"""For an override that misplaces something in the hierarchy, the lines that may have been meant."""

import json
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from hrl_rollout.config.models import MAX_LEVELS
from hrl_rollout.core.errors import UserError

Changes = dict[str, Any]

_LEVEL_KEY = re.compile(r"(?:levels\.)?(?:(-?\d{1,3})\.)?(.+)", re.DOTALL)
_SECTIONS = ("", "options.", "learner.", "replay.")
_USUAL_HORIZON = 10
_MOST_OVERRIDES = 50  # each is tried in several ways, with all the others


def right_lines(levels: Any, changes: Changes, check: Callable[[Changes], object]) -> Iterator[str]:
    """Only lines that work: with one in place of the override that it mends, `check` raises no UserError."""
    if not (isinstance(levels, list) and levels and all(isinstance(level, dict) for level in levels)):
        return
    for key, value in changes.items() if len(changes) <= _MOST_OVERRIDES else ():
        others = {other: changes[other] for other in changes if other != key}
        for effect, mended in _guesses(levels, key, value):
            with suppress(UserError):
                check(mended | others)
                line = " ".join(shlex.quote(f"{name}={_as_yaml(each)}") for name, each in mended.items())
                yield f"  {effect}, write: {line}"


def _guesses(levels: Sequence[Mapping[str, Any]], key: str, value: Any) -> Iterator[tuple[str, Changes]]:
    """(what it would do, the overrides in place of `key`), likeliest first."""
    if key == "time_scales":
        horizons = value if isinstance(value, list) else str(value).split(",")
        fitted = [*horizons, *horizons[-1:] * len(levels)][: max(len(levels) - 1, min(len(horizons), len(levels)))]
        if len(horizons) > len(levels):
            yield from _deeper(levels, len(horizons), {key: value})
        if len(levels) > 1:
            yield f"For its {len(levels)} levels", {key: ",".join(map(str, fitted))}
    elif key == "levels":
        if isinstance(value, int):
            yield from _deeper(levels, value, {})
        elif isinstance(value, list):
            listed = [dict(each) if isinstance(each, Mapping) else {"policy": each} for each in value]
            lower = [level | {"horizon": level.get("horizon") or _USUAL_HORIZON} for level in listed[1:]]
            yield "For those levels", {key: listed[:1] + lower}
    elif match := _LEVEL_KEY.fullmatch(key):
        named, rest = int(match[1] or -1), match[2]
        if named >= len(levels):
            yield from _deeper(levels, named + 1, {key: value})
        h_level = named if 0 <= named < len(levels) else len(levels) - 1
        for section in _SECTIONS:
            yield f"For level {h_level} of {len(levels)}", {f"levels.{h_level}.{section}{rest}": value}


def _deeper(levels: Sequence[Mapping[str, Any]], depth: int, then: Changes) -> Iterator[tuple[str, Changes]]:
    """New parents above the same policies."""
    if not len(levels) < depth <= MAX_LEVELS:
        return
    policies = ["actor-critic"] * (depth - len(levels)) + [level.get("policy", "actor-critic") for level in levels]
    listed: list[Changes] = [{"policy": policy} for policy in policies]
    for h_level, level in enumerate(listed):
        if h_level and not {"time_scales", f"levels.{h_level}.horizon"} & then.keys():
            level["horizon"] = _USUAL_HORIZON
    yield f"For {depth} levels with default settings", {"levels": listed} | then


def _as_yaml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_as_yaml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_yaml, value))}]"
    plain = isinstance(value, str) and re.fullmatch(r"[a-z][\w-]+|\d+(,\d+)*", value)
    return value if plain else json.dumps(value, default=str)
