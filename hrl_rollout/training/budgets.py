"""A price for each budgeted cost, which rises while episodes overspend and falls otherwise.

This is a Lagrange multiplier with a proportional term (Stooke et al., arXiv:2007.03964). It moves in proportion to
itself, and is relative to a step's usual cost, so the cost's units do not matter.
"""

from collections.abc import Mapping

import numpy as np

from hrl_rollout.core.batch import Experience
from hrl_rollout.core.environment import SPENT
from hrl_rollout.core.types import Array, State
from hrl_rollout.training.level_trainer import LevelTrainer

_PROBE_EVERY = 4  # rounds
_WINDOW = 12  # episodes
_AIM = 0.9  # of the budget, or half of all tests would be over it
_RISE, _FALL, _PROPORTIONAL = 0.06, 0.02, 0.3  # of the log of a price; the first two for each episode
_LEAST, _MOST = np.log(0.01), np.log(100)  # steps that a step with the usual cost is worth


def is_probe(budgets: Mapping[str, float], number: int) -> bool:
    """Whether the nth round runs without noise. A budget is for the agent as it is used, and not as it explores."""
    return bool(budgets) and number % _PROBE_EVERY == _PROBE_EVERY - 1


class Pricing:
    """Arrays have one entry for each budget. If rounds are not `probed`, every episode counts.

    `stored` are the columns of a dataset, which tell the costs' units before the first episode does.
    """

    def __init__(
        self, budgets: Mapping[str, float], levels: list[LevelTrainer], probed: bool, stored: Mapping[str, Array]
    ) -> None:
        self._levels, self._probed, self._task = levels, probed, levels[0].policy.task
        self._columns = [SPENT + key for key in sorted(budgets)]
        self._aims = _AIM * np.array([budgets[key] for key in sorted(budgets)])
        self._recent = np.zeros((0, len(budgets)))  # what episodes spent
        self._log_prices = np.zeros(len(budgets))
        self._sizes = np.zeros((2, len(budgets) + 1))  # sums of sizes and of squares, of the costs and then the reward
        self._measure(stored)
        self._tell_levels()

    @property
    def prices(self) -> dict[str, float]:
        """By column, in steps far from the goal; or without goals, in the task's reward."""
        total, squares = self._sizes
        *costs, reward = np.divide(squares, total, out=np.ones_like(total), where=total > 0)  # where most was paid
        worth = 1.0 if self._task.goal_space.size else reward
        prices = np.exp(self._log_prices + _PROPORTIONAL * self._excess()) * worth / np.array(costs)
        return dict(zip(self._columns, prices.tolist(), strict=True))

    def observe(self, experience: Experience) -> None:
        for batch in experience.levels[-1].policy_batches.values():
            self._measure(batch)
        for summary in experience.levels[0].summaries if experience.probe or not self._probed else ():
            spent = [summary.costs.get(name, 0.0) for name in self._columns]
            self._recent = np.vstack([self._recent, spent])[-_WINDOW:]
            excess = self._excess()
            self._log_prices = (self._log_prices + np.where(excess > 0, _RISE, _FALL) * excess).clip(_LEAST, _MOST)
        self._tell_levels()

    def metrics(self) -> dict[str, float]:
        return {f"price/{name.removeprefix(SPENT)}": price for name, price in self.prices.items()}

    def get_state(self) -> State:
        return {"recent": self._recent, "log_prices": self._log_prices, "sizes": self._sizes}

    def set_state(self, state: State) -> None:
        self._recent, self._log_prices, self._sizes = state["recent"], state["log_prices"], state["sizes"]
        self._tell_levels()

    def _measure(self, steps: Mapping[str, Array]) -> None:
        columns = (steps.get(name, np.zeros(0)) for name in (*self._columns, "rewards"))
        sizes = [np.abs(column, dtype=float) / self._task.action_repeat for column in columns]
        self._sizes = self._sizes + np.transpose([(each.sum(), np.square(each).sum()) for each in sizes])

    def _excess(self) -> Array:
        """From −1 where recent episodes spent nothing, through 0 at the aim, to 1 far above it."""
        spent = self._recent.mean(0).clip(min=0) if len(self._recent) else self._aims
        return np.asarray((spent - self._aims) / np.maximum(spent + self._aims, 1e-30))

    def _tell_levels(self) -> None:
        prices = self.prices
        for level in self._levels:
            level.reprice(prices)
