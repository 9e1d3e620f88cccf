"""Writes docs/config.md from the settings classes: python docs/write_config_reference.py"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from hrl_rollout.config.models import Config, LevelSettings
from hrl_rollout.core.learner import DdpgOptions
from hrl_rollout.core.runtime.imports import find
from hrl_rollout.curricula.samplers import CURRICULA
from hrl_rollout.learners.registry import LEARNERS
from hrl_rollout.policies.registry import POLICIES
from hrl_rollout.serving.protocol import Limits

INTRODUCTION = """\
# Config

<!-- Written by docs/write_config_reference.py. Edit the settings classes, then run it. -->

A config is a YAML 1.2 file, and `hrl-rollout presets NAME` prints one to start from. On the command line, an override
is a dotted key with a YAML value, such as `levels.1.horizon=30` or `total_steps=1e6`. The value replaces all that was
under its key. Unknown and repeated keys are refused.

Where a value has no declared type, as in `env.kwargs`, an unquoted `yes`, `no`, `on` or `off` is refused: write `true`
or `false`, or quote the text. A file may have 1 MB, 200,000 values with aliases expanded, 32 levels of nesting and 16
`levels`.

`time_scales` is a shorthand for the levels' horizons, from the bottom up, as in `25,10`. As an override it replaces the
file's horizons. Beside a different horizon in the same file or command, it is refused.

Each setting is described once. [Most runs](#what-most-runs-need) need only the first table. The rest are under
[the run](#the-run), [each level](#each-of-levels), [policies](#policies), [learners](#learners) and
[curricula](#curricula).
"""
USUAL = """env.id env.kwargs total_steps stop_at_success seed rollout_batch_size levels levels.N.policy levels.N.horizon
levels.N.learner.name levels.N.learner.gamma levels.N.learner.updates_per_step""".split()

Rows = dict[str, str]
"""Each key's default and meaning, as two cells."""


def nested(annotation: Any) -> tuple[type[BaseModel], str] | None:
    """The settings class inside a field's type, and `N.` if there is a list of them."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation, ""
    for argument in get_args(annotation):
        if found := nested(argument):
            return found[0], "N." if get_origin(annotation) is tuple else found[1]
    return None


def rows(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, field in model.model_fields.items():
        default = "required" if field.is_required() else f"`{json.dumps(to_jsonable_python(field.default))}`"
        inner = nested(field.annotation)
        if inner and isinstance(field.default, BaseModel):
            chosen = field.default.model_dump(exclude_unset=True)
            default = f"`{json.dumps(chosen)}`" if chosen else ""
        yield prefix + name, f"{default} | {' '.join((field.description or '').split())}"
        if inner and inner[0] is not LevelSettings:
            yield from rows(inner[0], f"{prefix}{name}.{inner[1]}")


def table(entries: Rows, heading: str = "Key | Default | Meaning") -> str:
    rule = " | ".join("---" for _ in heading.split("|"))
    return "".join([f"\n| {heading} |\n| {rule} |\n", *(f"| `{key}` | {cells} |\n" for key, cells in entries.items())])


def summary(own: type, classes: list[type]) -> str:
    """A class that has a module to itself is described by the module's docstring."""
    shares_module = sum(other.__module__ == own.__module__ for other in classes) > 1
    text = (own if shares_module else sys.modules[own.__module__]).__doc__ or ""
    return " ".join(text.partition("\n\n")[0].split())


def catalogue(title: str, key: str, options_key: str, paths: dict[str, str]) -> Iterator[str]:
    """Every built-in class of one kind, and then each option once, under the names of all that take it."""
    classes = {name: find(path, key) for name, path in paths.items()}
    summaries = {name: summary(own, list(classes.values())) for name, own in classes.items()}
    yield f"\n## {title}\n{table(summaries, f'`{key}` | What it does')}\nTheir options go under `{options_key}`.\n"

    takers: dict[tuple[str, str], list[str]] = {}
    for name, own in classes.items():
        for row in rows(own.Options):
            takers.setdefault(row, []).append(f"`{name}`")
    sections: dict[str, Rows] = {}
    for (option, cells), names in takers.items():
        sections.setdefault(", ".join(names), {})[option] = cells
    yield from (f"\n### Options of {names}\n{table(entries)}" for names, entries in sections.items())


def reference() -> str:
    run, level = dict(rows(Config)), dict(rows(LevelSettings))
    usual = {key: level.pop(key.removeprefix("levels.N.")) if "levels.N." in key else run.pop(key) for key in USUAL}
    for option in DdpgOptions.model_fields:  # these are listed with the learners that take them
        del level[f"learner.{option}"]
    tables = {"What most runs need": usual, "The run": run, "Each of `levels`": level}
    return "".join(
        [
            INTRODUCTION,
            *(f"\n## {title}\n{table(entries)}" for title, entries in tables.items()),
            *catalogue("Policies", "policy", "levels.N.options", POLICIES),
            *catalogue("Learners", "learner.name", "levels.N.learner.options", LEARNERS),
            f"\nThese may also stand directly under `learner`: `{'`, `'.join(DdpgOptions.model_fields)}`.\n",
            *catalogue("Curricula", "curriculum.name", "curriculum.options", CURRICULA),
            "\n## Limits of `serve`\n\nThese are no part of a config. Change one with `--limit KEY=VALUE`.\n",
            table(dict(rows(Limits))),
        ]
    )


if __name__ == "__main__":
    Path(__file__).with_name("config.md").write_text(reference(), encoding="utf-8")
