"""What a run's tests add up to: which policy was the best, and whether the run is done."""

from collections.abc import Mapping

from hrl_rollout.core.types import State

_GOOD_ENOUGH = 0.9  # a success rate, above which the cheaper of two policies is the better
_NEGLIGIBLE = 0.05  # a cost per simulator step, where the step itself costs 1
_TESTS_TO_SETTLE = 10  # without a better policy, before a cost is taken as unavoidable


class Standings:
    def __init__(self, has_goals: bool) -> None:
        self._has_goals = has_goals
        self.best: list[float] | None = None
        self._tests_since_better = 0

    @property
    def best_success(self) -> float:
        return self.best[0] if self.best else 0.0

    def enter(self, logs: Mapping[str, float], succeeds: bool) -> tuple[bool, bool]:
        """Take in a test, which `succeeds` if it met `stop_at_success`. Returns whether it is the best, and the end."""
        success, cost = logs["test/success_rate"], logs.get("test/cost_per_step", 0.0)
        if "test/cost_per_step" in logs:
            score = [min(success, _GOOD_ENOUGH), -cost, success]
        else:
            score = [success, 0.0 if self._has_goals else logs["test/return"]]
        self._tests_since_better = 0 if self.best is None or score > self.best else self._tests_since_better + 1
        solved = succeeds and cost <= _NEGLIGIBLE
        is_best = solved or self.best is None or score >= self.best  # a tie goes to the one that has trained longer
        self.best = score if is_best else self.best
        return is_best, solved or (succeeds and self._tests_since_better >= _TESTS_TO_SETTLE)

    def get_state(self) -> State:
        return {"best": self.best, "tests_since_better": self._tests_since_better}

    def set_state(self, state: State) -> None:
        self.best, self._tests_since_better = state["best"], state["tests_since_better"]
