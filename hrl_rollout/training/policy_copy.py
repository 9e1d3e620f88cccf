"""A copy of a policy for its learner to train, so that the policy itself can act meanwhile."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy

from hrl_rollout.core.learner import Learner
from hrl_rollout.core.policy import Policy


class PolicyCopy:
    def __init__(self, original: Policy) -> None:
        self._original = original
        self._depth = 0
        self.policy: Policy = deepcopy(original, self._shared())

    @staticmethod
    def obstacle(policy: Policy, learner: type[Learner]) -> str | None:
        """Why this learner cannot train a copy of this policy, if it cannot."""
        if learner.observe is not Learner.observe:
            return f"{learner.__name__} learns from both replay and new episodes"
        try:
            PolicyCopy(policy)
        except TypeError as error:
            return f"{type(policy).__name__} cannot be copied ({error})"
        return None

    def set_up(self, make: Callable[[Policy], Learner]) -> Learner:
        """A learner for the copy. The original gets all that its `setup` adds, such as networks."""
        learner = make(self.policy)
        vars(self._original).update(deepcopy(vars(self.policy), self._shared() | {id(self.policy): self._original}))
        return learner

    @contextmanager
    def training(self) -> Iterator[None]:
        """The copy starts as the original is, which takes on the result when the outermost of these blocks ends."""
        if not self._depth:
            self.policy.set_state(deepcopy(self._original.get_state()))
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
        if not self._depth:
            self._original.set_state(deepcopy(self.policy.get_state()))

    def _shared(self) -> dict[int, object]:
        original = self._original
        shared = *original.levels()[1:], original.exploration, original.task, original.goal_space
        return {id(each): each for each in shared}
