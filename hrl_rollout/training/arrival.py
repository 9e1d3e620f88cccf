"""Finding out in training that a task ends at its goal, where the checks before it never got there."""

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.types import State
from hrl_rollout.training.level_trainer import LevelTrainer


class ArrivalWatch:
    """A task is one of arrival if a success ends an episode sooner than others end, and none has left one going."""

    def __init__(self, levels: list[LevelTrainer]) -> None:
        self._levels = levels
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
            self._tell_levels()

    def get_state(self) -> State:
        return {"verdict": self.verdict, "longest": self._longest}

    def set_state(self, state: State) -> None:
        self.verdict, self._longest = state["verdict"], state["longest"]
        if self.verdict:
            self._tell_levels()

    def _tell_levels(self) -> None:
        for level in self._levels:
            level.policy.task = level.policy.task.model_copy(update={"success": "arrival"})
        if top := self._levels[0].replay:
            top.rules.ends_on_arrival = True
