"""Runs that differ only in their seed, and short names for them."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from hrl_rollout.analysis.runs import Run
from hrl_rollout.core.errors import warn

UNSET = "unset"
_KEYS_PER_LABEL = 3
_LONGEST_VALUE = 40

Flat = Mapping[str, str]
"""Values as text, by dotted key."""


class Group(NamedTuple):
    label: str
    settings: Flat
    runs: list[Run]


def group_runs(runs: Sequence[Run]) -> list[Group]:
    """A group is named by its sweep's case, and by the settings that tell it from others of that case."""
    by_case: defaultdict[str, dict[str, Group]] = defaultdict(dict)
    for run in runs:
        settings = _settings(run)
        siblings = by_case[_printable(run.case or "")]
        siblings.setdefault(json.dumps(settings, sort_keys=True), Group("", settings, [])).runs.append(run)
    groups = []
    for case, siblings in by_case.items():
        keys = _telling_keys([group.settings for group in siblings.values()])
        for group in siblings.values():
            parts = [_part(key, group.settings[key], keys) for key in keys if key in group.settings]
            name = ", ".join([case, *parts] if case else parts)
            groups.append(group._replace(label=name or group.settings.get("env.id", "all runs")))
    groups.sort(key=lambda group: _natural(group.label))
    labels = [group.label for group in groups]
    return [
        group._replace(label=f"{group.label} ({labels[: index + 1].count(group.label)})")
        if labels.count(group.label) > 1
        else group
        for index, group in enumerate(groups)
    ]


def labelled_group(label: str, runs: list[Run]) -> Group:
    """The runs as one group, whatever their settings."""
    settings = [_settings(run) for run in runs]
    if keys := differing_keys(settings):
        named = ", ".join(keys[:_KEYS_PER_LABEL]) + (", …" if len(keys) > _KEYS_PER_LABEL else "")
        warn(f"The runs labelled '{label}' are pooled, though they differ in more than their seed: {named}.")
    return Group(_printable(label), settings[0] | dict.fromkeys(keys, "varies"), runs)


def differing_keys(settings: Sequence[Flat]) -> list[str]:
    keys = dict.fromkeys(key for flat in settings for key in flat)
    return [key for key in keys if len({flat.get(key, UNSET) for flat in settings}) > 1]


def _settings(run: Run) -> dict[str, str]:
    return _flatten({key: value for key, value in run.config.items() if key != "seed"} | {"ranks": run.ranks})


def _telling_keys(settings: Sequence[Flat]) -> list[str]:
    """All the keys that differ if they are few, and else just enough to tell every group apart."""
    keys = differing_keys(settings)
    if len(keys) <= _KEYS_PER_LABEL:
        return keys

    def kinds(chosen: Sequence[str]) -> int:
        return len({tuple(flat.get(key, UNSET) for key in chosen) for flat in settings})

    chosen: list[str] = []
    for key in ("env.id", "levels", "curriculum_sampling"):  # what a reader asks about first
        chosen += [key] if kinds([*chosen, key]) > kinds(chosen) else []
    while kinds(chosen) < kinds(keys):
        chosen.append(max(keys, key=lambda key: (kinds([*chosen, key]), all(key in flat for flat in settings))))
    return chosen


def _part(key: str, value: str, keys: Sequence[str]) -> str:
    value = value if len(value) <= _LONGEST_VALUE else f"{value[: _LONGEST_VALUE - 1]}…"
    if key in ("env.id", "levels"):
        return value
    leaf = key.rpartition(".")[2]
    ambiguous = leaf == "name" or sum(other.rpartition(".")[2] == leaf for other in keys) > 1
    return f"{key if ambiguous else leaf}={value}"


def _flatten(node: Any, key: str = "") -> dict[str, str]:
    flat = {}
    if isinstance(node, list) and node and all(isinstance(item, dict) for item in node):
        if key == "levels":
            stacks = [(str(name), len([*same])) for name, same in groupby(level.get("policy") for level in node)]
            flat[key] = _printable(" over ".join(name if n == 1 else f"{n} × {name}" for name, n in stacks))
        node = dict(enumerate(node))
    if not isinstance(node, dict):
        return {_printable(key): _printable(node) if isinstance(node, str) else json.dumps(node)}
    for name, value in node.items():
        flat |= _flatten(value, f"{key}.{name}" if key else str(name))
    return flat


def _printable(text: str) -> str:
    """Control characters are not valid in SVG."""
    return "".join(character if character.isprintable() else " " for character in text)


def _natural(label: str) -> list[str | float]:
    """Sorts horizon=5 before horizon=10."""
    return [float(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+(?:\.\d+)?)", label))]
