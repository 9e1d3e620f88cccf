"""`sweep`."""

import shlex
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hrl_rollout.cli.signals import STOP_SIGNALS

if TYPE_CHECKING:
    from hrl_rollout.analysis.sweeps.planning import Job
    from hrl_rollout.analysis.sweeps.running import Outcome


def sweep(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="YAML with base, set, cases, grid and seeds.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default the file's name under runs/.")] = None,
    at_once: Annotated[
        int | None, typer.Option("--jobs", min=1, metavar="N", help="Runs at a time: one per core, or per MPI rank.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the file and list its runs.")] = False,
) -> None:
    """Train and score a grid of settings and seeds. Run it again to continue."""
    from hrl_rollout.analysis.sweeps.planning import plan
    from hrl_rollout.analysis.sweeps.running import Sweep
    from hrl_rollout.parallel.world import cores_per_rank, world

    communicator = world()
    jobs, out = plan(file), out or Path("runs") / file.stem
    runner = Sweep(out)
    runner.check(jobs)
    cores = cores_per_rank(communicator)  # waits for every rank, so none writes while another checks
    if dry_run:
        if communicator.rank == 0:
            print("\n".join(f"{out / job.folder}  {_budget(job)}" for job in jobs))
        return
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, frame: runner.stop())
    at_once = at_once or (1 if communicator.size > 1 else max(1, cores // max(job.config.threads for job in jobs)))
    if communicator.rank == 0:
        print(f"Runs in {out}: {len(jobs)}, up to {at_once * communicator.size} at a time.", flush=True)

    own = {}
    for outcome in runner.run(jobs[communicator.rank :: communicator.size], at_once, cores):
        own[str(outcome.job.folder)] = outcome.state
        _announce(outcome, out)
    states = {folder: state for part in communicator.gather(own) for folder, state in part.items()}
    if communicator.rank == 0:
        _summarise(jobs, [states[str(job.folder)] for job in jobs], out)


def _measure(job: "Job") -> tuple[str, str]:
    """The column that says how far a run came, and its unit."""
    return ("env_steps", "steps") if job.config.total_steps else ("offline_updates", "updates")


def _budget(job: "Job") -> str:
    return f"{job.config.total_steps or job.config.dataset.updates:,} {_measure(job)[1]}"


def _announce(outcome: "Outcome", out: Path) -> None:
    from hrl_rollout.analysis.runs import read_run
    from hrl_rollout.analysis.sweeps.running import LOG_FILE

    folder = out / outcome.job.folder
    if outcome.state == "done":
        run = read_run(folder)
        column, unit = _measure(outcome.job)
        print(f"Done: {folder}, {run.score:.0%} after {run.last(column):,.0f} {unit}.", flush=True)
    elif outcome.state == "failed":
        print(f"Failed: {folder / LOG_FILE} says: {outcome.reason}", flush=True)


def _summarise(jobs: Sequence["Job"], states: Sequence[str], out: Path) -> None:
    import numpy as np
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from hrl_rollout.analysis.runs import read_run
    from hrl_rollout.analysis.statistics import iqm
    from hrl_rollout.analysis.sweeps.running import EPISODES

    console = Console(markup=False, emoji=False, highlight=False)
    for group in dict.fromkeys(job.group for job in jobs):
        table, rows = Table(box=box.SIMPLE_HEAD), []
        column, unit = _measure(next(job for job in jobs if job.group == group))
        for title in ("seed", "success", unit, "seconds"):
            table.add_column(title, justify="right")
        for job, state in zip(jobs, states, strict=True):
            if job.group == group and state in ("failed", "stopped"):
                table.add_row(str(job.config.seed), state)
            elif job.group == group:
                run = read_run(out / job.folder)
                rows.append([run.score, run.last(column), run.last("wall_s")])
                table.add_row(str(job.config.seed), *_cells(rows[-1]))
        if len(rows) > 1:
            table.add_row("IQM", *_cells(iqm(np.array(rows)).tolist()), style="bold")
        console.print(group, style="bold", soft_wrap=True)
        console.print(table)
    counts = ", ".join(f"{states.count(state)} {state}" for state in sorted(set(states)))
    print(f"Runs: {counts}. Success is the best checkpoint's, on {EPISODES} fresh episodes.")
    if "failed" in states or "stopped" in states:
        print("Run the same command again to continue.")
    else:
        print(f"Compare them with: hrl-rollout report {shlex.quote(str(out))}")
    if "failed" in states:
        raise typer.Exit(1)


def _cells(row: Sequence[float]) -> list[str]:
    return [format(value, style) for value, style in zip(row, (".0%", ",.0f", ",.0f"), strict=True)]
