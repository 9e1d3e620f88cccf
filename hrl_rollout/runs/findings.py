"""A run's warnings: each told once, by rank 0, and handed to whoever keeps them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hrl_rollout.core.communicator import Communicator
from hrl_rollout.core.errors import Listener, listening

MAX_KEPT = 100


class Findings:
    def __init__(self, communicator: Communicator) -> None:
        self._communicator = communicator
        self._listener = Listener(quiet=communicator.rank > 0)

    def keep_with(self, keep: Callable[[list[str]], None]) -> None:
        """Call `keep` with all the warnings, now and at each new one, so that a crash loses none."""
        self._listener.on_new = lambda: keep(list(self._listener.heard)[:MAX_KEPT])
        self._listener.on_new()

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Every rank enters this together. At its end, rank 0 tells what only the others found."""
        with listening(self._listener):
            yield
            for texts in self._communicator.gather(list(self._listener.heard)[:MAX_KEPT]):
                for text in texts:
                    self._listener.hear(text)
