"""A script's factory, held to the variables that it had when a run was given it."""

import dis
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import CellType, FunctionType
from typing import Any

import cloudpickle

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.fingerprint import Fingerprints

_GONE = object()


class Pinned:
    """Python looks a variable up when a function runs, by when a loop has moved on."""

    def __init__(self, factory: Callable[..., Any]) -> None:
        (walk := Fingerprints())(factory)
        self._factory, self._places = factory, walk.places
        self._values = [_get(*place) for place in self._places]

    def __call__(self, **kwargs: Any) -> Any:
        with self._as_then() as moved:
            env = self._factory(**kwargs)
        for name, place in _read_while_running(env):
            if (id(place[0]), place[1]) in moved:
                raise UserError(
                    f"The environment reads `{name}` as it runs, and that has changed since this run was trained. "
                    "Set it back, or pass it to the environment's constructor."
                )
        return env

    def __reduce__(self) -> tuple[Any, ...]:
        with self._as_then():
            return cloudpickle.loads, (cloudpickle.dumps(self._factory),)

    @contextmanager
    def _as_then(self) -> Iterator[set[tuple[int, Any]]]:
        """Gives the places that the script has changed since. What the factory itself changes, it keeps."""
        now = [_get(*place) for place in self._places]
        moved = [each for each in zip(self._places, self._values, now, strict=True) if each[1] is not each[2]]
        for place, then, _ in moved:
            _set(*place, then)
        try:
            yield {(id(owner), key) for (owner, key), then, value in moved if _differ(then, value)}
        finally:
            self._values = [_get(*place) for place in self._places]
            for place, _, value in moved:
                _set(*place, value)


def _read_while_running(env: Any) -> Iterator[tuple[str, tuple[Any, Any]]]:
    """The variables that its methods read and never write, after `__init__`."""
    classes = type(getattr(env, "unwrapped", env)).__mro__
    methods = [each for owner in classes for each in vars(owner).values() if isinstance(each, FunctionType)]
    uses = [(method, use) for method in methods for use in dis.get_instructions(method)]
    written = {use.argval for _, use in uses if use.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    for method, use in uses:
        cells = dict(zip(method.__code__.co_freevars, method.__closure__ or (), strict=True))
        if method.__name__ != "__init__" and use.opname in ("LOAD_GLOBAL", "LOAD_DEREF") and use.argval not in written:
            yield use.argval, (cells[use.argval], None) if use.argval in cells else (method.__globals__, use.argval)


def _differ(one: Any, other: Any) -> bool:
    return Fingerprints()(one) != Fingerprints()(other)


def _get(owner: Any, key: Any) -> Any:
    with suppress(LookupError, ValueError):
        return owner.cell_contents if isinstance(owner, CellType) else owner[key]
    return _GONE


def _set(owner: Any, key: Any, value: Any) -> None:
    if isinstance(owner, CellType):
        owner.cell_contents = value
    elif isinstance(owner, dict) and value is _GONE:
        owner.pop(key, None)
    else:
        with suppress(IndexError):  # the list has shrunk
            owner[key] = value
