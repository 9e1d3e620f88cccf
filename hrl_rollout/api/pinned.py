"""A script's factory, held to the variables that it had when a run was given it."""

import dis
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import starmap
from types import CellType, FunctionType
from typing import Any

import cloudpickle

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.runtime.fingerprint import Fingerprints

_GONE = object()


class _Place:
    """Where a value is held: under a dict's key, at a list's index, or in a closure's cell."""

    def __init__(self, owner: Any, key: Any = None) -> None:
        self._owner, self._key = owner, key
        self.address = id(owner), key

    def get(self) -> Any:
        with suppress(LookupError, ValueError):
            return self._owner.cell_contents if isinstance(self._owner, CellType) else self._owner[self._key]
        return _GONE

    def set(self, value: Any) -> None:
        if isinstance(self._owner, CellType):
            self._owner.cell_contents = value
        elif isinstance(self._owner, dict) and value is _GONE:
            self._owner.pop(self._key, None)
        else:
            with suppress(IndexError):  # the list has shrunk
                self._owner[self._key] = value


class Pinned:
    """Python looks a variable up when a function runs, by when a loop has moved on."""

    def __init__(self, factory: Callable[..., Any]) -> None:
        digest = Fingerprints()
        digest(factory)
        self._factory = factory
        self._then = {place: place.get() for place in starmap(_Place, digest.places)}

    def __call__(self, **kwargs: Any) -> Any:
        changed = {place.address for place in self._moved() if _differ(place.get(), self._then[place])}
        with self._as_then():
            env = self._factory(**kwargs)
        for name, place in _read_while_running(env):
            if place.address in changed:
                raise UserError(
                    f"The environment reads `{name}` as it runs, and that has changed since this run was trained. "
                    "Set it back, or pass it to the environment's constructor."
                )
        return env

    def __reduce__(self) -> tuple[Any, ...]:
        with self._as_then():
            return cloudpickle.loads, (cloudpickle.dumps(self._factory),)

    def _moved(self) -> list[_Place]:
        return [place for place, value in self._then.items() if place.get() is not value]

    @contextmanager
    def _as_then(self) -> Iterator[None]:
        """Undo for a while what the script has changed since. What the factory itself changes, it keeps."""
        now = {place: place.get() for place in self._moved()}
        for place in now:
            place.set(self._then[place])
        try:
            yield
        finally:
            self._then = {place: place.get() for place in self._then}
            for place, value in now.items():
                place.set(value)


def _differ(one: Any, other: Any) -> bool:
    return Fingerprints()(one) != Fingerprints()(other)


def _read_while_running(env: Any) -> Iterator[tuple[str, _Place]]:
    """The variables that its methods read and never write, after `__init__`."""
    classes = type(getattr(env, "unwrapped", env)).__mro__
    methods = [each for owner in classes for each in vars(owner).values() if isinstance(each, FunctionType)]
    uses = [(method, use.opname, use.argval) for method in methods for use in dis.get_instructions(method)]
    written = {name for _, operation, name in uses if operation in ("STORE_GLOBAL", "STORE_DEREF")}
    for method, operation, name in uses:
        if method.__name__ != "__init__" and operation in ("LOAD_GLOBAL", "LOAD_DEREF") and name not in written:
            cells = dict(zip(method.__code__.co_freevars, method.__closure__ or (), strict=True))
            yield name, _Place(cells[name]) if name in cells else _Place(method.__globals__, name)
