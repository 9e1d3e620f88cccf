"""The arrays of an observation, and where each lies in the state, which is [vectors, pictures, achieved_goal]."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import numpy as np

from hrl_rollout.core.errors import UserError, suggest
from hrl_rollout.core.sensing.pictures import Picture
from hrl_rollout.core.settings import Settings


class Entry(Settings):
    path: tuple[str | int, ...]
    """The keys that lead to it."""
    shape: tuple[int, ...]
    picture: Picture | None = None
    is_goal: bool = False
    privileged: bool = False

    @property
    def name(self) -> str:
        return ".".join(map(str, self.path)) or "observation"

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def is_under(self, name: str) -> bool:
        return f"{self.name}.".startswith(f"{name}.")


class Layout(Settings):
    entries: tuple[Entry, ...] = ()
    """In the order in which they are flattened. Without any, an observation is taken as one vector."""

    @cached_property
    def depth(self) -> int:
        """The most channels that a picture has, or 0 without one."""
        return max((entry.picture.depth for entry in self.entries if entry.picture), default=0)

    @cached_property
    def pictures(self) -> slice:
        """Their columns of the state."""
        start = sum(entry.size for entry in self.entries if not (entry.picture or entry.is_goal))
        return slice(start, start + sum(entry.picture.size(self.depth) for entry in self.entries if entry.picture))

    @cached_property
    def given_size(self) -> int:
        """The numbers in an observation as the environment gives it, without its goals."""
        return sum(entry.size for entry in self.entries if not entry.is_goal)

    @cached_property
    def privileged(self) -> list[str]:
        return [entry.name for entry in self.entries if entry.privileged]

    def columns(self, privileged: bool) -> list[int]:
        """Of the state: those of the privileged vectors, or those of the other vectors."""
        flags = [entry.privileged for entry in self.entries if not entry.picture for _ in range(entry.size)]
        start, stop = self.pictures.start, self.pictures.stop
        return [at + (stop - start) * (at >= start) for at, flag in enumerate(flags) if flag == privileged]

    def arranged(self, rows: Any) -> Any:
        """Flattened observations, (rows, given_size), with their pictures averaged down and moved to the end."""
        if not self.depth:
            return rows
        if rows.shape[1] != self.given_size:
            raise ValueError(f"an observation has {rows.shape[1]:,} numbers, and its space {self.given_size:,}")
        own = [entry for entry in self.entries if not entry.is_goal]
        parts = list(zip(own, np.split(rows, list(accumulate(entry.size for entry in own[:-1])), 1), strict=True))
        pictures = [entry.picture.tiled(part, self.depth) for entry, part in parts if entry.picture]
        return np.concatenate([part for entry, part in parts if not entry.picture] + pictures, 1)

    def hiding(self, names: Collection[str]) -> Self:
        """With these entries privileged, and no others."""
        entries = [e.model_copy(update={"privileged": any(map(e.is_under, names))}) for e in self.entries]
        for name in names:
            if not (named := [entry for entry in entries if entry.is_under(name)]):
                known = suggest(name, [entry.name for entry in entries])
                raise UserError(f"env.privileged: the state has no entry '{name}'. {known}")
            if any(entry.picture for entry in named):
                raise UserError(f"env.privileged: '{name}' holds a picture, and only vectors can be estimated.")
        if names and all(entry.privileged for entry in entries):
            raise UserError("env.privileged leaves the final actor nothing to see. Remove an entry from it.")
        return type(self)(entries=tuple(entries))

    def blanked(self, raw: Any) -> Any:
        """An observation with zeros for its privileged entries, which it need not have."""
        for entry in self.entries:
            raw = _replaced(raw, entry.path, np.zeros(entry.shape)) if entry.privileged else raw
        return raw


def _replaced(raw: Any, path: Sequence[Any], value: Any) -> Any:
    if not path:
        return value
    key, *rest = path
    if isinstance(raw, Mapping):
        return {**raw, key: _replaced(raw.get(key, {}), rest, value)}
    return (*raw[:key], _replaced(raw[key], rest, value), *raw[key + 1 :])
