"""Finding out in training that a task ends at its goal, where the checks before it never got there."""

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.types import State


class ArrivalWatch:
    """A task is one of arrival if a success ends an episode sooner than others end, and none has left one going."""

    def __init__(self) -> None:
        self.verdict: bool | None = None
        self._longest = 0

    def observe(self, top: Batch, lowest: Batch) -> None:
        """Take in the same whole episodes, as those two levels recorded them."""
        if self.verdict is not None:
            return
        ends = np.flatnonzero(top["ending"])  # imagined rows have none
        lengths = np.diff(np.cumsum(top["steps"])[ends], prepend=0)
        self._longest = int(lengths.max(initial=self._longest))
        if (lowest["success"] & ~lowest["terminateds"] & (lowest["eps_id"] >= 0)).any():
            self.verdict = False
        elif (lengths[top["success"][ends]] < self._longest).any():
            self.verdict = True

    def get_state(self) -> State:
        return {"verdict": self.verdict, "longest": self._longest}

    def set_state(self, state: State) -> None:
        self.verdict, self._longest = state["verdict"], state["longest"]
