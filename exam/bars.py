"""Whether a claim's results clear its bar."""

import math
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from exam.claims import Against, Claim
from exam.results import Result, Results


class Check(NamedTuple):
    words: str
    met: bool | None
    """None while the claim that it compares with has no result."""


def checks(claim: Claim, results: Results) -> Iterator[Check]:
    """Each part of the bar, on the seeds that have run. There must be one."""
    bar, runs = claim.bar, list(results.of(claim).values())
    scores = [score for run in runs for score in (run.best, run.last)]
    if any(run.error for run in runs):
        yield Check("runs without an error", False)
        return
    if bar.steps is not None:
        steps = [run.steps_to_90 for run in runs]
        yield Check(f"{bar.steps:,} steps", median(steps) <= bar.steps and max(steps) <= 2 * bar.steps)
    if bar.against is not None:
        yield _compared(claim, bar.against, results)
    if bar.success is not None:
        yield Check(f"{bar.success:.0%}", all(score.success >= bar.success for score in scores))
    if bar.under is not None:
        yield Check(f"under {bar.under:.0%}", all(score.success < bar.under for score in scores))
    if bar.cost is not None:
        most = max(score.cost for score in scores)
        yield Check(f"a cost of {bar.cost:g} (highest {most:.2f})", most <= bar.cost)
    if bar.least_cost is not None:
        least = min(score.cost for score in scores)
        yield Check(f"a cost over {bar.least_cost:g} (lowest {least:.2f})", least >= bar.least_cost)
    if bar.episode_steps is not None:
        most = max(score.episode_steps for score in scores)
        yield Check(f"{bar.episode_steps:g} steps an episode (highest {most:.0f})", most <= bar.episode_steps)
    if bar.cpu_minutes is not None:
        yield Check(f"{bar.cpu_minutes:g} minutes", all(run.cpu_s <= 60 * bar.cpu_minutes for run in runs))
    if bar.memory_gb is not None:
        most = max(run.memory_mb for run in runs) / 1000
        yield Check(f"{bar.memory_gb:g} GB (highest {most:.1f})", most <= bar.memory_gb)


def reused_steps(claim: Claim, results: Results) -> dict[int, int]:
    """By seed, how long the runs that it starts from had trained."""
    reused = results.of(results.paper.claims[claim.reuses]) if claim.reuses else {}
    return {seed: run.steps for seed, run in reused.items()}


def _compared(claim: Claim, against: Against, results: Results) -> Check:
    words = f"{against.ratio:.2g}× the baseline's steps" + (", or it fails" if against.or_under else "")
    others = list(results.of(results.paper.claims[against.claim]).values())
    own, before = results.of(claim), reused_steps(claim, results)
    if not others or any(run.error for run in others) or (against.reused_share and own.keys() - before.keys()):
        return Check(words, None)
    steps = median(run.steps_to_90 + against.reused_share * before.get(seed, 0) for seed, run in own.items())
    at_least = median(min(run.steps_to_90, run.steps) for run in others)  # one that never got there needs more
    others_fail = against.or_under is not None and all(_fails(run, against.or_under, steps) for run in others)
    return Check(words, steps <= against.ratio * at_least or others_fail)


def _fails(run: Result, under: float, steps: float) -> bool:
    return math.isinf(run.steps_to_90) and run.steps >= steps and max(run.best.success, run.last.success) < under
