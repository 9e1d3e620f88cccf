"""The report's tables. NaN is a number that is not known, and infinity a threshold that was not reached."""

import csv
import io
import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from hrl_rollout.analysis.reports.groups import Group
from hrl_rollout.analysis.runs import SCORE_EPISODES, SUCCESS, Run
from hrl_rollout.analysis.statistics import estimate, first_reaching

Row = dict[str, Any]


def run_row(group: Group, run: Run, threshold: float) -> Row:
    return {
        "group": group.label,
        "seed": run.seed,
        "state": "stopped at success" if run.solved else "finished" if run.finished else "unfinished",
        "env_steps": run.last("env_steps"),
        "wall_s": run.last("wall_s"),
        "last_test": run.last(SUCCESS),
        "score": run.score,
        "steps_to_threshold": first_reaching(*run.series(SUCCESS), threshold),
        "seconds_to_threshold": first_reaching(*run.series(SUCCESS, "wall_s"), threshold),
        "folder": str(run.path),
        "updates": run.last("updates"),
        "updates_to_threshold": first_reaching(*run.series(SUCCESS, "updates"), threshold),
    } | _spending([run])


def group_row(group: Group, threshold: float) -> Row:
    runs = [run_row(group, run, threshold) for run in group.runs]
    row: Row = {"group": group.label, "runs": len(runs), "finished": sum(run.finished for run in group.runs)}
    for name, episodes in (("last_test", episodes_per_test(group.runs, last=True)), ("score", SCORE_EPISODES)):
        known = np.array([run[name] for run in runs if not math.isnan(run[name])])
        row |= dict(zip((name, f"{name}_low", f"{name}_high"), map(float, estimate(known, episodes)), strict=True))
    row |= {"threshold": threshold, "reached": sum(math.isfinite(run["steps_to_threshold"]) for run in runs)}
    # Runs that never got there count as the slowest. A median of the others alone would flatter the group.
    for name in ("steps_to_threshold", "seconds_to_threshold", "updates_to_threshold"):
        row[name] = float(np.median([run[name] for run in runs]))
    return row | _spending(group.runs)


def _spending(runs: Sequence[Run]) -> Row:
    """For each budget: the mean of what the runs' last tests spent, its lowest limit, and how many were over theirs."""
    row: Row = {}
    for key in sorted({key for run in runs for key in run.spending}):
        known = [each for run in runs if (each := run.spending.get(key)) and math.isfinite(each["spent"])]
        if known:
            row[f"spent/{key}"] = fmean(each["spent"] for each in known)
            row[f"budget/{key}"] = min(each["budget"] for each in known)
            row[f"over_budget/{key}"] = sum(not each["within"] for each in known)
    return row


def episodes_per_test(runs: Sequence[Run], last: bool = False) -> int:
    """The fewest in any test of these runs, or in their `last`. 0 if none logged it."""
    counts = [count for run in runs for count in run.series("test/rollouts")[1][-1 if last else 0 :]]
    return int(min(counts, default=0))


def as_csv(rows: Sequence[Row]) -> bytes:
    text = io.StringIO()
    names = list(dict.fromkeys(name for row in rows for name in row))
    csv.writer(text).writerows([names, *([_cell(row.get(name, "")) for name in names] for row in rows)])
    return text.getvalue().encode(errors="replace")


def _cell(value: Any) -> str:
    if isinstance(value, int | float):
        return f"{value:.10g}" if math.isfinite(value) else ""
    text = str(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text  # or a spreadsheet would run it
