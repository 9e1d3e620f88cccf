"""YAML 1.2 in and out, within stated limits."""

import io
import warnings
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from hrl_rollout.core.errors import UserError

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 200_000  # with aliases expanded


def read_yaml(path: Path) -> dict[str, Any]:
    """A file of settings."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise UserError(f"{path} is over 1 MB, the limit for a file of settings.")
    data = parse_yaml(content, str(path))
    if not isinstance(data, dict):
        raise UserError(f"{path} must hold `key: value` lines. `hrl-rollout presets her` prints an example.")
    return data


def parse_yaml(content: bytes | str, source: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            _check_size(content, source)
            return _plain(YAML(typ="safe", pure=True).load(content), source)
    except UserError:
        raise
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        place = f", line {mark.line + 1}" if mark else ""
        raise UserError(f"{source}{place}: not valid YAML: {problem:.300}.") from None


def dump_yaml(data: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = 110
    yaml.dump(data, text)
    return text.getvalue()


def _check_size(content: bytes | str, source: str) -> None:
    """Count from the parser's events, before anything is built, what the aliases would expand to."""
    total = 0
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, float] = {}
    for event in YAML(typ="safe", pure=True).parse(content):
        if isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, total))
            sizes[event.anchor] = MAX_VALUES  # an alias inside its own anchor never ends
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        total += int(sizes.get(event.anchor, 1)) if isinstance(event, events.AliasEvent) else 1
        if total > MAX_VALUES or len(opened) > MAX_DEPTH:
            raise UserError(
                f"{source} is too large: the limits are {MAX_VALUES:,} values, with aliases expanded, "
                f"and {MAX_DEPTH} levels of nesting."
            )


def _plain(node: Any, source: str, depth: int = 0) -> Any:
    """A copy in which no two places share a list or mapping, so that an override changes only one."""
    if depth > MAX_DEPTH:
        raise UserError(f"{source} nests deeper than {MAX_DEPTH} levels, with aliases expanded.")
    if isinstance(node, dict):
        return {key: _plain(value, source, depth + 1) for key, value in node.items()}
    if isinstance(node, list):
        return [_plain(value, source, depth + 1) for value in node]
    if node is None or isinstance(node, str | int | float):
        return node
    raise UserError(f"{source}: {node!s:.40} reads as a {type(node).__name__}. Put it in quotes.")
