"""`sweep`."""

import shlex
import signal
from collections import ChainMap, Counter
from pathlib import Path
from typing import Annotated

import typer

from hrl_rollout.cli.signals import STOP_SIGNALS
from hrl_rollout.parallel.world import cores_per_rank, world


def sweep(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="YAML with base, set, cases, grid and seeds.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default the file's name under runs/.")] = None,
    at_once: Annotated[
        int | None, typer.Option("--jobs", min=1, metavar="N", help="Runs at a time: one per core, or per MPI rank.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the file and list its runs.")] = False,
) -> None:
    """Train and score a grid of settings and seeds. Run it again to continue."""
    from hrl_rollout.analysis.runs import SCORE_EPISODES
    from hrl_rollout.analysis.sweeps.planning import plan
    from hrl_rollout.analysis.sweeps.running import Outcome, Sweep, check_folders

    out, ranks = out or Path("runs") / file.stem, world()
    check_folders(jobs := plan(file, out))
    cores = cores_per_rank(ranks)  # waits for every rank, so none writes while another checks
    if dry_run:
        for job in jobs if ranks.rank == 0 else ():
            print(f"{job.folder}  {job.config.total_steps or job.config.dataset.updates:,} {job.unit}")
        return

    from hrl_rollout.analysis.sweeps.summary import announce, print_tables

    runner, own = Sweep(), {}
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, frame: runner.stop())
    at_once = at_once or (1 if ranks.size > 1 else max(1, cores // max(job.config.threads for job in jobs)))
    if ranks.rank == 0:
        print(f"Runs in {out}: {len(jobs)}, up to {at_once * ranks.size} at a time.", flush=True)
    for outcome in runner.run(jobs[ranks.rank :: ranks.size], at_once, cores):
        own[str(outcome.job.folder)] = outcome.state
        announce(outcome)
    states = ChainMap(*ranks.gather(own))
    if ranks.rank:
        return

    print_tables([Outcome(job, states[str(job.folder)]) for job in jobs])
    counts = Counter(sorted(states.values()))
    tally = ", ".join(f"{count} {state}" for state, count in counts.items())
    print(f"Runs: {tally}. Success is the best checkpoint's, on {SCORE_EPISODES} fresh episodes.")
    if counts["failed"] or counts["stopped"]:
        print("Run the same command again to continue.")
    else:
        print(f"Compare them with: hrl-rollout report {shlex.quote(str(out))}")
    if counts["failed"]:
        raise typer.Exit(1)
