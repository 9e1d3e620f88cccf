"""What a test's episodes spent, against a run's `budgets`."""

from collections.abc import Mapping
from statistics import pstdev

from hrl_rollout.core.environment import SPENT
from hrl_rollout.core.history import History
from hrl_rollout.core.types import State

_ROUNDING = 1 + 1e-5  # costs are recorded in float32, and logged with six digits
_SURE = 2  # standard errors


def spending(budgets: Mapping[str, float], logs: Mapping[str, float]) -> dict[str, State]:
    """For each budgeted entry of `info`: an episode's mean sum, its budget, and whether it is within that."""
    spent = {key: logs[f"test/{SPENT}{key}"] for key in budgets}
    return {
        key: {"spent": spent[key], "budget": budget, "within": spent[key] <= budget * _ROUNDING}
        for key, budget in budgets.items()
    }


def overspend(budgets: Mapping[str, float], logs: Mapping[str, float]) -> float:
    """0 within all budgets, and else the sum of the shares by which they are exceeded."""
    over = [each for each in spending(budgets, logs).values() if not each["within"]]
    return float(sum((each["spent"] - each["budget"]) / (each["budget"] or 1) for each in over))


def standard_errors(history: History) -> dict[str, float]:
    return {f"test/spent_error/{key}": pstdev(each) / len(each) ** 0.5 for key, each in history.under(SPENT).items()}


def is_surely_within(budgets: Mapping[str, float], logs: Mapping[str, float]) -> bool:
    """By more than the luck of these episodes."""
    tighter = {key: budget - _SURE * logs[f"test/spent_error/{key}"] for key, budget in budgets.items()}
    return all(each["within"] for each in spending(tighter, logs).values())


def spending_in_words(spent: Mapping[str, State]) -> str:
    return " and ".join(
        f"{each['spent']:.3g} of '{key}' per episode ({'within' if each['within'] else 'over'} its budget of "
        f"{each['budget']:g})"
        for key, each in spent.items()
    )
