"""Writes docs/config.md from the settings classes: python docs/write_config_reference.py"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from hrl_rollout.config.models import Config, LevelSettings
from hrl_rollout.core.imports import find
from hrl_rollout.core.learner import DdpgOptions
from hrl_rollout.curricula.samplers import CURRICULA
from hrl_rollout.learners.registry import LEARNERS
from hrl_rollout.policies.registry import POLICIES

INTRODUCTION = """\
# Config

<!-- Written by docs/write_config_reference.py. Edit the settings classes, then run it. -->

A config is a YAML 1.2 file; `hrl-rollout presets NAME` prints one to start from. Overrides are dotted, and their values
are YAML: `levels.1.horizon=30`, `total_steps=1e6`. A value replaces all that was under its key. Unknown and repeated
keys are refused. A file may have 1 MB, 200,000 values with aliases expanded, 32 levels of nesting and 16 `levels`.
Where a value has no declared type, as in `env.kwargs`, an unquoted `yes`, `no`, `on` or `off` is refused: write `true`
or `false`, or quote the text.

`time_scales` is read but not kept: it gives the levels' horizons from the bottom up, as in `25,10`.

Most runs need only the settings of the first table. Each setting is described once, so the later tables have the rest.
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


def table(entries: Rows) -> str:
    lines = [f"| `{key}` | {cells} |\n" for key, cells in entries.items()]
    return "".join(["\n| Key | Default | Meaning |\n| --- | --- | --- |\n", *lines]) if lines else ""


def options(kind: str, key: str, classes: dict[str, str], above: Rows) -> Iterator[str]:
    """A section for each class, which only names the options that it shares with an earlier one or with `above`."""
    homes = dict.fromkeys(above.items(), "`levels.N.learner`")
    for name, path in classes.items():
        own, shared = {}, {}
        for option, cells in rows(find(path, kind).Options):
            if (home := homes.setdefault((option, cells), f"`{name}`")) == f"`{name}`":
                own[option] = cells
            else:
                shared.setdefault(home, []).append(f"`{option}`")
        notes = [f"\nAs for {home}: {', '.join(names)}.\n" for home, names in shared.items()]
        yield f"\n## `{key}` of the {kind} `{name}`\n" + ("".join(notes) + table(own) or "\nIt has none.\n")


def reference() -> str:
    run, level = dict(rows(Config)), dict(rows(LevelSettings))
    usual = {key: level.pop(key.removeprefix("levels.N.")) if "levels.N." in key else run.pop(key) for key in USUAL}
    tables = {"What most runs need": usual, "The run": run, "Each of `levels`": level}
    return "".join(
        [
            INTRODUCTION,
            *(f"\n## {title}\n{table(entries)}" for title, entries in tables.items()),
            *options("policy", "options", POLICIES, {}),
            *options("learner", "learner.options", LEARNERS, dict(rows(DdpgOptions))),
            *options("curriculum", "options", CURRICULA, {}),
        ]
    )


if __name__ == "__main__":
    Path(__file__).with_name("config.md").write_text(reference(), encoding="utf-8")
