"""What a run's tests add up to: which policy was the best, and whether the run is done."""

from collections.abc import Mapping
from statistics import fmean

from hrl_rollout.core.types import State

_GOOD_ENOUGH = 0.9  # a success rate, above which the cheaper of two policies is the better
_NEGLIGIBLE = 0.05  # a cost per simulator step, where the step itself costs 1
_TESTS_TO_SETTLE = 10  # without a better policy, before a cost is taken as unavoidable
_LEARNED, _GAIN = 0.5, 0.01  # success rates: the least at which a run is level, and the least gain that is progress


class Standings:
    def __init__(self, has_goals: bool, patience: int | None = None) -> None:
        self._has_goals, self._patience = has_goals, patience
        self._successes: list[float] = []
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
        self._successes.append(success)
        ends = solved or (succeeds and self._tests_since_better >= _TESTS_TO_SETTLE) or self._is_level()
        if ends:  # a run that is told to go on gets its patience back
            self._successes = []
        return is_best, ends

    def get_state(self) -> State:
        return {"best": self.best, "tests_since_better": self._tests_since_better, "successes": self._successes}

    def set_state(self, state: State) -> None:
        self.best, self._tests_since_better = state["best"], state["tests_since_better"]
        self._successes = list(state["successes"])

    def _is_level(self) -> bool:
        count = max(self._patience or 0, len(self._successes) // 4)
        if not self._patience or len(self._successes) < 2 * count:
            return False
        before, latest = fmean(self._successes[-2 * count : -count]), fmean(self._successes[-count:])
        return before >= _LEARNED and latest <= before + _GAIN
