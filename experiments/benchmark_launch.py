"""Wall time from launch to a test of 100 episodes at 90%, start-up and tests included. Run it on an idle Linux machine.

The sides take turns on the same cores and seeds: `hrl-rollout train ID stop_at_success=0.9`, the same command in an
earlier checkout, and SBX under each of its settings in benchmark_peer.py. SBX is stopped at ten times our time, and is
then reported with the steps and the best test that it had reached.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from statistics import median
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
TASKS = ["FetchReach-v4", "FetchPush-v4", "FetchPickAndPlace-v4", "PointMaze_Large-v3"]
SOLVED = 0.9


class Outcome(NamedTuple):
    seconds: float
    steps: int
    success: float
    """Of the best test."""
    solved: bool


def timed(command: list, cores: int, limit_s: float | None = None, **where: object) -> tuple[float, str]:
    """The seconds and the output of a process that is held to so many cores."""
    held = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(["taskset", "-c", held, *command], stdout=output, timeout=limit_s, check=True, **where)
        seconds = round(time.perf_counter() - began, 1)
        output.seek(0)
        return seconds, output.read()


def ours(checkout: Path, task: str, cores: int, seed: int) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "hrl_rollout", "train", task, f"stop_at_success={SOLVED}", *options.set]
        variables = os.environ | {"PYTHONPATH": str(checkout.resolve())}
        seconds, _ = timed([*command, f"--seed={seed}", "--out=run"], cores, cwd=folder, env=variables)
        with Path(folder, "run", "progress.csv").open() as file:
            rows = list(csv.DictReader(file))
    rates = [float(row["test/success_rate"]) for row in rows]
    return Outcome(seconds, int(rows[-1]["env_steps"]), max(rates), rates[-1] >= SOLVED)


def theirs(settings: str, task: str, cores: int, seed: int, limit_s: float) -> Outcome:
    command = [options.peer, HERE / "benchmark_peer.py", "launch", task, settings, str(seed)]
    seconds, output = timed(command, cores, limit_s)
    steps, rates = zip((0, 0.0), *map(json.loads, output.splitlines()), strict=True)
    return Outcome(seconds, steps[-1], max(rates), rates[-1] >= SOLVED)


def turn(task: str, cores: int, seed: int) -> Iterator[tuple[str, Outcome]]:
    yield "ours", (own := ours(HERE.parent, task, cores, seed))
    if options.before:
        yield "before", ours(options.before, task, cores, seed)
    for settings in options.peer_settings:
        if settings != "zoo" or task.startswith("Fetch"):  # the zoo has no maze
            yield f"SBX {settings}", theirs(settings, task, cores, seed, options.cap * own.seconds)


def summary(side: str, outcomes: list[Outcome], own: list[Outcome]) -> str:
    """Medians. Where a turn ended unsolved, its time is only a lower bound."""
    seconds, steps, success, _ = map(median, zip(*outcomes, strict=True))
    ratio = median(each.seconds / mine.seconds for each, mine in zip(outcomes, own, strict=True))
    solved = sum(each.solved for each in outcomes)
    bound = "" if solved == len(outcomes) else "at least "
    reached = f"{steps:,.0f} steps, best test {success:.0%}, solved in {solved} of {len(outcomes)}"
    return f"  {side}: {bound}{seconds:.1f} s, {ratio:.2f}× ours; {reached}"


def main() -> None:
    records = json.loads(options.json.read_text()) if options.json.exists() else []
    options.json.parent.mkdir(parents=True, exist_ok=True)
    for task, cores in product(options.tasks, options.cores):
        print(f"{task} on {cores} of the cores", flush=True)
        sides: dict[str, list[Outcome]] = {}
        for seed in range(options.seed, options.seed + options.turns):
            for side, outcome in turn(task, cores, seed):
                sides.setdefault(side, []).append(outcome)
                records.append({"task": task, "cores": cores, "seed": seed, "side": side, **outcome._asdict()})
                options.json.write_text(json.dumps(records, indent=1))
        print(*(summary(side, outcomes, sides["ours"]) for side, outcomes in sides.items()), sep="\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--cores", nargs="+", type=int, default=[2, 1])
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--seed", type=int, default=100, help="of the first turn")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="overrides for our runs")
    parser.add_argument("--before", type=Path, metavar="CHECKOUT", help="an earlier version of this project")
    parser.add_argument("--peer", default=".venv-bench/bin/python", help="a Python with the bench extra")
    parser.add_argument("--peer-settings", nargs="*", choices=["small", "zoo"], default=["small", "zoo"])
    parser.add_argument("--cap", type=float, default=10, help="the peer's limit, in multiples of our time")
    parser.add_argument("--json", type=Path, default=Path("runs/bench.json"), help="each result is added to it")
    options = parser.parse_args()
    if not 1 <= min(options.cores) <= max(options.cores) <= (available := len(os.sched_getaffinity(0))):
        parser.error(f"--cores must be from 1 to {available} here")
    main()
