"""Episodes as files hold them, before they are fitted to a task."""

from dataclasses import dataclass, field

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.runtime.memory import memory_limit
from hrl_rollout.core.types import Array

_SAMPLE = 5000  # steps


@dataclass
class Table:
    """Episodes end to end, in float32. Each one's last row is only a next state, whose action and reward are unused."""

    observations: Array
    actions: Array
    ends: Array
    """(episodes,): the last row of each."""
    terminated: Array
    """(episodes,): whether it ended in a terminal state, and was not just cut off."""
    succeeded: Array | None = None
    """(episodes,): the environment's own test of its last step."""
    rewards: Array | None = None
    achieved_goals: Array | None = None
    desired_goals: Array | None = None
    infos: dict[str, Array] = field(default_factory=dict)
    """`infos/KEY`: the entries of each step's `info` that `compute_reward` reads, or that have a budget."""
    facts: dict[str, Array] = field(default_factory=dict)
    """What replay keeps of those: `info`, `cost`, `last_cost` and `spent/KEY`."""
    reread: bool = False
    """Version 0.2 may have read the file otherwise, and then gave it another fingerprint."""

    def columns(self) -> dict[str, Array]:
        """Those with a value for each row, by the names that files give them."""
        names = ("observations", "actions", "rewards", "achieved_goals", "desired_goals")
        return {name: column for name in names if (column := getattr(self, name)) is not None}

    def some_steps(self, first: int | None = None) -> Array:
        """The rows that a sample of the steps leave from, or of each episode's `first` steps."""
        lengths = np.diff(self.ends, prepend=-1) - 1
        counts = np.minimum(lengths, first or len(self.actions))
        totals = counts.cumsum()
        steps = np.sort(np.random.default_rng(0).choice(totals[-1], min(totals[-1], _SAMPLE), replace=False))
        return np.asarray(steps + (self.ends - lengths - totals + counts)[totals.searchsorted(steps, "right")])


def check_memory(numbers: int) -> None:
    """Before anything is read. Loading takes up to twice the room of the numbers."""
    if (needed := 2 * 4 * numbers) > (memory := memory_limit()):
        raise UserError(
            f"loading it needs {needed / 1e9:,.1f} GB of memory, and this machine has {memory / 1e9:.1f}. "
            "Use a part of it."
        )
