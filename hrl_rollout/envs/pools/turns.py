"""For an environment with a few fixed tasks: tests go through them in turn, and each has its own score."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from statistics import fmean

from hrl_rollout.core.communicator import Communicator
from hrl_rollout.core.environment import Directive, Environment, Layer, Start, Step
from hrl_rollout.core.types import Array


def seed_in_turn(seed: int, number: int, fixed_tasks: int) -> int:
    """The seed near `seed` that gives the nth episode its turn's task."""
    return seed - seed % fixed_tasks + number % fixed_tasks if fixed_tasks else seed


class InTurn(Layer):
    def __init__(self, inner: Environment, fixed_tasks: int) -> None:
        super().__init__(inner)
        self._count = fixed_tasks
        self._playing: dict[int, int] = {}
        self.restart()

    def restart(self) -> None:
        """Forget the episodes so far."""
        self._number = 0  # of the next episode
        self._successes: dict[int, bool] = {}  # at the latest step of each episode, by its number

    @contextmanager
    def among(self, before: int, after: int) -> Iterator[None]:
        """Leave so many turns to other ranks, around those taken here."""
        self._number += before
        yield
        self._number += after

    def reset(self, slots: Array, seeds: list[int]) -> Start:
        numbers = range(self._number, self._number + len(seeds))
        self._number = numbers.stop
        self._playing.update(zip(slots.tolist(), numbers, strict=True))
        return self.inner.reset(slots, [seed_in_turn(*each, self._count) for each in zip(seeds, numbers, strict=True)])

    def step(self, slots: Array, actions: Array, directive: Directive) -> Step:
        step = self.inner.step(slots, actions, directive)
        for slot, success in zip(slots.tolist(), step.success.tolist(), strict=True):
            self._successes[self._playing[slot]] = success
        return step

    def scores(self, communicator: Communicator | None = None) -> dict[str, float]:
        """`test/task/1` and so on, for the tasks that had a turn, on any rank."""
        own = list(self._successes.items())
        by_task: dict[int, list[bool]] = {}
        for number, success in chain(*communicator.gather(own)) if communicator else own:
            by_task.setdefault(number % self._count + 1, []).append(success)
        return {f"test/task/{task}": fmean(outcomes) for task, outcomes in sorted(by_task.items())}
