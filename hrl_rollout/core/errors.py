"""The failures and findings that are told in a sentence, without a traceback."""

import difflib
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import RLock

from hrl_rollout.core.communicator import Communicator

MAX_KEPT = 100  # warnings of one run

log = logging.getLogger("hrl_rollout")


class UserError(ValueError):
    """The user's mistake. The message names the cause and the fix."""


class RunError(RuntimeError):
    """A run cannot go on, for a reason that the message states in full."""


class Listener:
    """Hears each warning once. A `quiet` one prints none."""

    def __init__(self, quiet: bool = False) -> None:
        self.quiet = quiet
        self.heard: dict[str, None] = {}  # in order
        self.on_new: Callable[[], None] = lambda: None

    def hear(self, text: str) -> None:
        with _hearing:
            everyone = dict.fromkeys([*_listeners, self])
            unaware = [each for each in everyone if text not in each.heard]
            if len(unaware) == len(everyone) and not self.quiet:
                log.warning("Warning: %s", text)
            for listener in unaware:
                listener.heard[text] = None
                listener.on_new()


_listeners: list[Listener] = []
_hearing = RLock()  # a server's episodes run in threads


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send warnings to `listener`. It also learns of those that the listener around it has heard."""
    with _hearing:
        if _listeners:
            listener.heard |= _listeners[-1].heard
        _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def warn(text: str) -> None:
    """Tell of a finding that does not stop the run, in one line on standard error. A run keeps it in `meta.json`."""
    (_listeners[-1] if _listeners else Listener()).hear(" ".join(text.split()))


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or all of them."""
    names = sorted(known)
    if nearest := difflib.get_close_matches(name, names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "Remove it."


def missing_extra(feature: str, extra: str) -> UserError:
    return UserError(f"{feature} needs the '{extra}' extra. In the project's folder, run: pip install '.[{extra}]'")


class Findings:
    """A run's warnings: each told once, by rank 0, and handed to whoever keeps them."""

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
