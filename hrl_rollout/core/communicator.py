"""What training needs from its peers. No rollout ever calls it."""

from typing import Any, Protocol

from hrl_rollout.core.types import Array


class Communicator(Protocol):
    """Collectives: every rank makes the same calls in the same order, and gets the same answers."""

    @property
    def rank(self) -> int: ...

    @property
    def size(self) -> int: ...

    def gather(self, state: Any) -> list[Any]:
        """Every rank's state, in rank order."""

    def mean(self, vector: Array) -> Array: ...


class Alone:
    """The communicator of a single process."""

    rank = 0
    size = 1

    def gather(self, state: Any) -> list[Any]:
        return [state]

    def mean(self, vector: Array) -> Array:
        return vector
