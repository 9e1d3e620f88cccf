"""A sweep's results, as it prints them."""

from collections.abc import Sequence

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Column, Table

from hrl_rollout.analysis.runs import read_run
from hrl_rollout.analysis.statistics import iqm
from hrl_rollout.analysis.sweeps.planning import Job
from hrl_rollout.analysis.sweeps.running import LOG_FILE, Outcome


def announce(outcome: Outcome) -> None:
    job = outcome.job
    if outcome.state == "done":
        score, spent, _ = _cells(_results(job))
        print(f"Done: {job.folder}, {score} after {spent} {job.unit}.", flush=True)
    elif outcome.state == "failed":
        print(f"Failed: {job.folder / LOG_FILE} says: {outcome.reason}", flush=True)


def print_tables(outcomes: Sequence[Outcome]) -> None:
    """One for each group, with a row for each seed."""
    console = Console(markup=False, emoji=False, highlight=False)
    for group, unit in {outcome.job.group: outcome.job.unit for outcome in outcomes}.items():
        columns = [Column(title, justify="right") for title in ("seed", "success", unit, "seconds")]
        table, rows = Table(*columns, box=box.SIMPLE_HEAD), []
        for job, state, _ in (outcome for outcome in outcomes if outcome.job.group == group):
            if state in ("failed", "stopped"):
                table.add_row(str(job.config.seed), state)
            else:
                rows.append(_results(job))
                table.add_row(str(job.config.seed), *_cells(rows[-1]))
        if len(rows) > 1:
            table.add_row("IQM", *_cells(iqm(np.array(rows)).tolist()), style="bold")
        console.print(group, style="bold", soft_wrap=True)
        console.print(table)


def _results(job: Job) -> list[float]:
    run = read_run(job.folder)
    return [run.score, run.last("env_steps" if job.unit == "steps" else "offline_updates"), run.last("wall_s")]


def _cells(results: Sequence[float]) -> list[str]:
    return [format(value, style) for value, style in zip(results, (".0%", ",.0f", ",.0f"), strict=True)]
