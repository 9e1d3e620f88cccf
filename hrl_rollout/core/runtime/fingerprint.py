"""Digests of live Python values, code included, that are the same in every process."""

import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

SCRIPT = "__main__"
_INSTALLED = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
_PLAIN = (type(None), int, float, complex, str, bytes, PurePath, np.generic, np.dtype)


def is_own(module: str) -> bool:
    """Whether a loaded module is the user's, and not an installed library's."""
    file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
    return module == SCRIPT or bool(file and not file.startswith(_INSTALLED) and module.split(".")[0] != "hrl_rollout")


def attributes(owner: type | ModuleType) -> dict[str, Any]:
    """Without those that Python keeps for itself, and fills in as it goes."""
    return {name: each for name, each in vars(owner).items() if not name.startswith("__") or callable(each)}


class Fingerprints:
    """Call it for a value's digest. It follows a script's code to the variables that this reads.

    It does not look into what is `unseen`, which may be a module's namespace.
    """

    def __init__(self, *unseen: object) -> None:
        self.places: list[tuple[Any, Any]] = []
        """Each (dict, key), (list, index) and (cell, None) that a digest has depended on."""
        self._unseen = set(map(id, unseen))
        self._known = {id(each): (each, "") for each in unseen}  # holding a value keeps its id from being used again

    def __call__(self, value: Any) -> str:
        if isinstance(value, _PLAIN):
            return repr(value)
        if id(value) not in self._known:
            self._known[id(value)] = value, "a cycle"
            with suppress(RecursionError):
                text = repr([type(value).__name__, *map(self, self._parts(value))])
                self._known[id(value)] = value, hashlib.sha256(text.encode()).hexdigest()
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Iterator[Any]:
        match value:
            case ModuleType():
                yield value.__name__
            case type():
                yield value.__module__, value.__qualname__
                if value.__module__ == SCRIPT or ("<locals>" in value.__qualname__ and is_own(value.__module__)):
                    yield value.__bases__, attributes(value)
            case FunctionType():
                yield value.__code__, value.__defaults__, value.__kwdefaults__
                if is_own(value.__globals__.get("__name__", "")):
                    yield value.__closure__, list(self._globals(value))
            case CodeType():
                yield value.co_code, value.co_consts, value.co_names
            case CellType():
                with suppress(ValueError):  # it is empty
                    yield value.cell_contents
                    self.places.append((value, None))
            case staticmethod() | classmethod():
                yield value.__func__
            case property():
                yield value.fget, value.fset
            case dict():
                self.places += [(value, key) for key in value]
                yield from list(value.items())
            case list() | tuple():
                self.places += [(value, index) for index in range(len(value)) if isinstance(value, list)]
                yield from value
            case set() | frozenset():
                yield from sorted(map(self, value))
            case np.ndarray() if value.dtype != object:
                yield value.dtype, value.shape, hashlib.sha256(np.asarray(value).tobytes()).digest()
            case _:
                with suppress(Exception):  # a lock, a file or the like is known by its type alone
                    yield [list(each) if isinstance(each, Iterator) else each for each in value.__reduce_ex__(4)]

    def _globals(self, function: FunctionType) -> Iterator[Any]:
        """Those that it names, in its own module and in the user's modules that it names."""
        names, home = names_in(function.__code__), function.__globals__
        modules = [each for each in map(home.get, names) if isinstance(each, ModuleType) and is_own(each.__name__)]
        for namespace in (each for each in (home, *map(vars, modules)) if id(each) not in self._unseen):
            for name in filter(namespace.__contains__, names):
                self.places.append((namespace, name))
                yield namespace[name]


def names_in(code: CodeType) -> list[str]:
    """The globals and attributes that it, or a function within it, may use."""
    return [*code.co_names, *(name for each in code.co_consts if isinstance(each, CodeType) for name in names_in(each))]
