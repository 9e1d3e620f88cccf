"""Plans by symbolic state and goal, because the planner is slow and the same questions recur."""

from collections.abc import Callable
from functools import lru_cache

from hrl_rollout.policies.planning.domain import Atom, Plan

Facts = frozenset[Atom]


class PlanCache:
    """Holds the `size` most recently used answers, "no plan" included.

    An entry is only ever the planner's answer to that very question, never the rest of an earlier plan.
    So what the cache holds changes no decision, and it need not be saved or shared between ranks.
    """

    def __init__(self, solve: Callable[[Facts, Facts], Plan | None], size: int) -> None:
        self._solve = lru_cache(maxsize=size)(solve)

    def __call__(self, facts: Facts, wanted: Facts) -> Plan | None:
        return self._solve(facts, wanted)

    def __len__(self) -> int:
        return self._solve.cache_info().currsize

    @property
    def hits(self) -> int:
        return self._solve.cache_info().hits

    @property
    def misses(self) -> int:
        return self._solve.cache_info().misses

    @property
    def hit_rate(self) -> float:
        """Over all look-ups of this process."""
        return self.hits / max(self.hits + self.misses, 1)
