"""What several rules ask of a survey, and how they round."""

import decimal

import numpy as np

from hrl_rollout.auto.plan import Plan
from hrl_rollout.auto.survey import Survey

BLOCKED = 0.15  # share of steered episodes; in a U-shaped maze, half are straight lines
_FAR = 4.0  # tolerances
LEAP = 3.0  # tolerances a step; walls may then be thinner than landmarks lie apart


def is_open(found: Survey) -> bool:
    return found.blocked is not None and found.blocked < BLOCKED


def has_detours(found: Survey) -> bool:
    return (found.blocked or 0) >= BLOCKED and found.distance >= _FAR


def schedule(found: Survey, plan: Plan, episodes: int, budget: int, solved: float, most: int = 20_000) -> None:
    every = int(np.clip(rounded(episodes * found.episode_steps, digits=1), 1000, most))
    tasks = found.task.fixed_tasks or 1  # which tests take in turn
    why = "the run ends early once the task is solved, or its tests level off above 50%"
    plan.choose({"total_steps": budget, "stop_at_success": solved, "patience": 8}, why)
    tests = {"steps_per_iteration": every, "evaluation.episodes": max(16 // tasks, 1) * tasks}
    plan.choose(tests, "testing more often would take time from training")


def relabel(plan: Plan, reason: str, **weights: float) -> None:
    plan.choose({"actor.replay.relabel": weights}, reason)


def within(value: float, least: int, most: int) -> int:
    return round(min(max(value, least), most))


def rounded(value: float, rounding: str = decimal.ROUND_HALF_EVEN, digits: int = 4) -> float:
    return float(decimal.Context(prec=digits, rounding=rounding).create_decimal(f"{value:.7g}"))
