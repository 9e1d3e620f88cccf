"""Episodes as files hold them, before they are fitted to a task."""

from dataclasses import dataclass

import psutil

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.types import Array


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

    def columns(self) -> dict[str, Array]:
        """Those with a value for each row, by the names that files give them."""
        names = ("observations", "actions", "rewards", "achieved_goals", "desired_goals")
        return {name: column for name in names if (column := getattr(self, name)) is not None}


def check_memory(numbers: int) -> None:
    """Before anything is read. Loading takes up to twice the room of the numbers."""
    if (needed := 2 * 4 * numbers) > (memory := psutil.virtual_memory().total):
        raise UserError(
            f"loading it needs {needed / 1e9:,.1f} GB of memory, and this machine has {memory / 1e9:.1f}. "
            "Use a part of it."
        )
