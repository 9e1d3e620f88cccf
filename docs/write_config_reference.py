"""Writes docs/config.md from the settings classes: python docs/write_config_reference.py"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from hrl_rollout.config.models import Config, LevelSettings
from hrl_rollout.core.imports import find
from hrl_rollout.curricula.samplers import CURRICULA
from hrl_rollout.learners.registry import OFFLINE_OPTIONS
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
"""


def nested(annotation: Any) -> tuple[type[BaseModel], str] | None:
    """The settings class inside a field's type, and `N.` if there is a list of them."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation, ""
    for argument in get_args(annotation):
        if found := nested(argument):
            return found[0], "N." if get_origin(annotation) is tuple else found[1]
    return None


def rows(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        default = "required" if field.is_required() else f"`{json.dumps(to_jsonable_python(field.default))}`"
        inner = nested(field.annotation)
        if inner and isinstance(field.default, BaseModel):
            chosen = field.default.model_dump(exclude_unset=True)
            default = f"`{json.dumps(chosen)}`" if chosen else ""
        yield f"| `{prefix}{name}` | {default} | {' '.join((field.description or '').split())} |"
        if inner and inner[0] is not LevelSettings:
            yield from rows(inner[0], f"{prefix}{name}.{inner[1]}")


def reference() -> str:
    sections = {"The run": Config, "Each of `levels`": LevelSettings}
    sections |= {f"`options` of the policy `{name}`": find(path, "").Options for name, path in POLICIES.items()}
    sections |= {f"`options` of the curriculum `{name}`": find(path, "").Options for name, path in CURRICULA.items()}
    sections |= {f"`learner.options` of the learner `{name}`": model for name, model in OFFLINE_OPTIONS.items()}
    head = "| Key | Default | Meaning |\n| --- | --- | --- |\n"
    return INTRODUCTION + "".join(
        f"\n## {title}\n\n{head}" + "".join(f"{row}\n" for row in rows(model))
        for title, model in sections.items()
        if model.model_fields
    )


if __name__ == "__main__":
    Path(__file__).with_name("config.md").write_text(reference(), encoding="utf-8")
