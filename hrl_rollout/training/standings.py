"""What a run's tests add up to: which policy was the best, and whether the run is done."""

from collections.abc import Mapping
from statistics import fmean

from hrl_rollout.core.types import State
from hrl_rollout.runs.spending import is_surely_within, overspend, spending, spending_in_words

_GOOD_ENOUGH = 0.9  # a success rate, above which the cheaper of two policies is the better
_NEGLIGIBLE = 0.05  # a cost per simulator step, where the step itself costs 1
_TESTS_TO_SETTLE = 10  # without a better policy, before a cost is taken as unavoidable
_LEARNED, _GAIN = 0.5, 0.01  # success rates: the least at which a run is level, and the least gain that is progress
_GIVEN_UP = 0.2  # success that a budget may cost before the user is told


class Standings:
    """Any policy within the `budgets` is better than any over them, and of those the one that is least so."""

    def __init__(self, has_goals: bool, patience: int | None = None, budgets: Mapping[str, float] = {}) -> None:
        self._has_goals, self._patience, self._budgets = has_goals, patience, budgets
        self._successes: list[float] = []
        self.best: list[float] | None = None
        self._tests_since_better = 0
        self._tests: dict[str, Mapping[str, float]] = {}  # under budgets: the "best", and the "boldest" at any cost

    @property
    def best_success(self) -> float:
        if self._tests:
            return self._tests["boldest"]["test/success_rate"]
        return self.best[0] if self.best else 0.0

    @property
    def to_beat(self) -> float:
        """The success rate below which a test cannot be the best."""
        return self.best[0] if self.best and not self._budgets else 0.0

    def enter(self, logs: Mapping[str, float], succeeds: bool) -> tuple[bool, bool]:
        """Take in a test, which `succeeds` if it met `stop_at_success`. Returns whether it is the best, and the end."""
        success, cost, score = logs["test/success_rate"], logs.get("test/cost_per_step", 0.0), self._score(logs)
        self._tests_since_better = 0 if self.best is None or score > self.best else self._tests_since_better + 1
        solved = succeeds and cost <= _NEGLIGIBLE
        is_best = solved or self.best is None or score >= self.best  # a tie goes to the one that has trained longer
        if self._budgets:
            self._tests |= {"boldest": logs} if success >= self.best_success else {}
            self._tests |= {"best": logs} if is_best else {}
        self.best = score if is_best else self.best
        self._successes.append(success)
        ends = solved or (succeeds and self._tests_since_better >= _TESTS_TO_SETTLE) or self._is_level()
        if ends:  # a run that is told to go on gets its patience back
            self._successes = []
        return is_best, ends

    def unmet_budgets(self, steps: int) -> str | None:
        """What to tell the user of a run that ends after so many steps, if its budgets were too tight for it."""
        if not self._tests:
            return None
        best, boldest = self._tests["best"], self._tests["boldest"]
        advice = "Raise the budget, or train for longer."
        if overspend(self._budgets, best):
            return f"In {steps:,} steps, no test kept within the budget. The nearest {self._in_words(best)}. {advice}"
        if overspend(self._budgets, boldest) and self.best_success > best["test/success_rate"] + _GIVEN_UP:
            return (
                f"In {steps:,} steps, tests kept within the budget only by failing more often. The best of them "
                f"{self._in_words(best)}. Another {self._in_words(boldest)}. {advice}"
            )
        return None

    def get_state(self) -> State:
        state = {"best": self.best, "tests_since_better": self._tests_since_better, "successes": self._successes}
        return state | ({"tests": self._tests} if self._budgets else {})

    def set_state(self, state: State) -> None:
        self.best, self._tests_since_better = state["best"], state["tests_since_better"]
        self._successes, self._tests = list(state["successes"]), dict(state["tests"]) if self._budgets else {}

    def _score(self, logs: Mapping[str, float]) -> list[float]:
        success, budgets = logs["test/success_rate"], self._budgets
        if "test/cost_per_step" in logs:
            score = [min(success, _GOOD_ENOUGH), -logs["test/cost_per_step"], success]
        else:
            score = [success, 0.0 if self._has_goals else logs["test/return"]]
        return [-overspend(budgets, logs), *score, float(is_surely_within(budgets, logs))] if budgets else score

    def _is_level(self) -> bool:
        count = max(self._patience or 0, len(self._successes) // 4)
        if not self._patience or len(self._successes) < 2 * count:
            return False
        if self._budgets and self._tests_since_better < 2 * self._patience:  # a price takes time to find its level
            return False
        before, latest = fmean(self._successes[-2 * count : -count]), fmean(self._successes[-count:])
        return before >= _LEARNED and latest <= before + _GAIN

    def _in_words(self, logs: Mapping[str, float]) -> str:
        spent = spending_in_words(spending(self._budgets, logs))
        return f"had {logs['test/success_rate']:.0%} success, and spent {spent}"
