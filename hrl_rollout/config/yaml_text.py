"""YAML 1.2 in and out, within stated limits."""

import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.representer import SafeRepresenter

from hrl_rollout.core.errors import UserError

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 200_000  # with aliases expanded

_TEXT = "tag:yaml.org,2002:str"
_OLD_BOOLEANS = ("yes", "no", "on", "off")  # in YAML 1.1


class YesOrNo(str):
    """One of those words without quotes. It is text here, and a boolean to many other programs."""


class _Constructor(SafeConstructor):
    def construct_text(self, node: Any) -> str:
        text = str(self.construct_scalar(node))
        return YesOrNo(text) if not node.style and text.lower() in _OLD_BOOLEANS else text


class _Representer(SafeRepresenter):
    def represent_text(self, text: str) -> Any:
        needs_quotes = text.lower() in _OLD_BOOLEANS or not text.isprintable()
        return self.represent_scalar(_TEXT, str(text), style='"' if needs_quotes else None)


_Constructor.add_constructor(_TEXT, _Constructor.construct_text)
_Representer.add_representer(YesOrNo, _Representer.represent_text)
_Representer.add_representer(str, _Representer.represent_text)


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
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        with warnings.catch_warnings(action="ignore"):
            _check(content, source)
            return _plain(yaml.load(content), source)
    except UserError:
        raise
    except (YAMLError, ValueError, TypeError) as error:
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        if not (mark := getattr(error, "problem_mark", None)):
            raise UserError(f"{source}: not valid YAML: {problem:.300}.") from None
        lines = mark.buffer.rstrip("\0").splitlines()[max(mark.line - 1, 0) : mark.line + 1]  # the fault may be earlier
        shown = "".join(f"\n  {line!r:.200}" for line in lines)  # so that a no-break space shows, as \xa0
        raise UserError(f"{source}, line {mark.line + 1}: not valid YAML: {problem:.300}.{shown}") from None


def dump_yaml(data: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer = _Representer
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = 110
    yaml.dump(data, text)
    return text.getvalue()


def texts(data: Any, where: str = "") -> Iterator[tuple[str, str]]:
    """Each value that is text, after its dotted place."""
    if isinstance(data, str):
        yield where, data
    elif isinstance(data, dict | list | tuple):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from texts(value, f"{where}.{key}".lstrip("."))


def _check(content: bytes | str, source: str) -> None:
    """From the parser's events, before anything is built: the text, and what the aliases would expand to."""
    total = 0
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, float] = {}
    for event in YAML(typ="safe", pure=True).parse(content):
        if isinstance(event, events.ScalarEvent) and not event.style and not event.value.isprintable():
            raise UserError(  # to YAML, a no-break space is a letter
                f"{source}, line {event.start_mark.line + 1}: {event.value!r:.80} holds a character that cannot be "
                "seen. Type it again, or put it in quotes."
            )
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
