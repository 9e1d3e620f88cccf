"""YAML 1.2 in and out, within stated limits."""

import io
import re
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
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

_OLD_BOOLEANS = {"yes": "true", "on": "true", "no": "false", "off": "false"}  # in YAML 1.1
_ODD_SPACE = re.compile("[\u00a0\u2000-\u200d\u202f\u205f\u2060\u3000]")


class Doubtful(str):
    """Unquoted text that was probably meant as something else."""

    @property
    def doubt(self) -> str:
        if meant := _OLD_BOOLEANS.get(self.lower()):
            return f"is the text '{self}', which counts as true. Write {meant}, or quote it if text is meant."
        return f"holds {_odd_space(self)}"


class _Constructor(SafeConstructor):
    def construct_text(self, node: Any) -> str:
        text = str(self.construct_scalar(node))
        return Doubtful(text) if not node.style and _is_doubtful(text) else text


class _Representer(SafeRepresenter):
    def represent_text(self, text: str) -> Any:
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), style='"' if _is_doubtful(text) else None)


_Constructor.add_constructor("tag:yaml.org,2002:str", _Constructor.construct_text)
_Representer.add_representer(str, _Representer.represent_text)
_Representer.add_representer(Doubtful, _Representer.represent_text)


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
    with naming_odd_spaces(data):
        if not isinstance(data, dict):
            raise UserError(f"{path} must hold `key: value` lines. `hrl-rollout presets her` prints an example.")
    return data


def parse_yaml(content: bytes | str, source: str) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        with warnings.catch_warnings(action="ignore"):
            _check_size(content, source)
            return _plain(yaml.load(content), source)
    except UserError:
        raise
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        place = f", line {mark.line + 1}" if mark else ""
        text = content if isinstance(content, str) else content.decode(errors="replace")
        code = [line.partition("#")[0] for line in text.splitlines()]
        odd = next((f" Line {n} holds {_odd_space(line)}" for n, line in enumerate(code, 1) if _odd_space(line)), "")
        raise UserError(f"{source}{place}: not valid YAML: {problem:.300}.{odd}") from None


def dump_yaml(data: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer = _Representer
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = 110
    yaml.dump(data, text)
    return text.getvalue()


def doubtful(data: Any, where: str = "") -> Iterator[tuple[str, Doubtful]]:
    """Each doubtful key or value, with its dotted place."""
    if isinstance(data, Doubtful):
        yield where, data
    for key, value in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
        place = f"{where}.{key}".lstrip(".")
        if isinstance(key, Doubtful) and _odd_space(key):
            yield place, key
        yield from doubtful(value, place)


@contextmanager
def naming_odd_spaces(data: Any) -> Iterator[None]:
    """Add to a refusal of `data` the likely cause that nobody can see."""
    try:
        yield
    except UserError as error:
        odd = next((text for _, text in doubtful(data) if _odd_space(text)), None)
        raise error if odd is None else UserError(f"{error} '{odd:.40}' {odd.doubt}") from None


def _is_doubtful(text: str) -> bool:
    return text.lower() in _OLD_BOOLEANS or bool(_odd_space(text))


def _odd_space(text: str) -> str | None:
    if not (found := _ODD_SPACE.search(text)):
        return None
    name = unicodedata.name(found[0]).lower()
    return f"a {name} (U+{ord(found[0]):04X}), which YAML does not take for a space. Type an ordinary one."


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
