"""What MPI and checkpoints cost and gain. Run it on an idle machine with two cores or more.

    python experiments/mpi_benchmark.py                                 # all parts, once
    python experiments/mpi_benchmark.py modes --seeds 3                 # one part, more thoroughly

modes        time to success on point-maze-large or fetch-push, for each synchronous mode on 2 ranks
throughput   FetchPush steps per second at the same updates per step: one core, 2 ranks, and 2 separate runs
messages     the sizes and CPU times behind the estimate in docs/mpi.md
batches      steps to success under distributed.batch_scale, in one process
checkpoints  the share of wall time that saving takes, with a million rows in replay

The estimate assumes a core per rank, links of 10 Gbit/s and episodes of equal length. Under `weights`, one rank's batch
costs the job shared / N + repeated. The N ranks share collecting, and the part of a learner call that grows with its
rows. Each repeats storing the batch, the fixed part of each call, and each call's average, which crosses a link twice.
For fetch-push's batch of 400 steps, those sums were 635 and 37 ms, or 11 ms repeated under batch_scale=4.
Under `roles` the one learner is the limit: its calls, and unpacking their rows, took 210 ms for each batch.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hrl_rollout import Trainer, load_config
from hrl_rollout.core.batch import Experience, count_steps
from hrl_rollout.core.runtime.packing import pack, unpack

MODES = ["weights", "gradients", "levels", "pipeline"]
UNTESTED = ["evaluation.episodes=0", "stop_at_success=null", "workers=1"]  # so that all work is in the ranks
TARGETS = {"point-maze-large": 0.95, "fetch-push": 0.9}


def train(preset: str, overrides: list[str], ranks: int, limit_s: float, core: int = 0) -> list[dict[str, float]]:
    """The rows of `progress.csv`. A single process is held to one core, where the system can do that."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "hrl_rollout", "train", preset, *overrides, f"--ranks={ranks}"]
        with subprocess.Popen([*command, f"--out={folder}"], stdout=subprocess.DEVNULL) as process:
            if ranks == 1 and hasattr(os, "sched_setaffinity"):
                os.sched_setaffinity(process.pid, {sorted(os.sched_getaffinity(0))[core]})
            try:
                process.wait(limit_s)
            except subprocess.TimeoutExpired:
                process.terminate()
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed.")
        with Path(folder, "progress.csv").open() as file:
            return [{name: float(value) for name, value in row.items() if value} for row in csv.DictReader(file)]


def modes(options: argparse.Namespace) -> None:
    target = TARGETS[options.preset]
    print("| Mode | Seed | Test success | Steps | Seconds | Of which communicating |\n" + "| --- " * 6 + "|")
    for seed in range(options.seeds):
        for mode in options.modes or MODES:  # in alternation, because a machine's speed drifts
            overrides = [f"distributed.mode={mode}", f"seed={seed}", f"stop_at_success={target}"]
            if not (rows := train(options.preset, overrides, 2, options.limit)):
                print(f"| {mode} | {seed} | no iteration within the limit | | | |")
                continue
            last, waited = rows[-1], sum(row["time/communicating"] for row in rows)
            success = f"{last['test/success_rate']:.0%}" + ("" if last["test/success_rate"] >= target else ", unsolved")
            print(f"| {mode} | {seed} | {success} | {last['env_steps']:,.0f} | {last['wall_s']:.0f} | {waited:.0f} |")


def throughput(options: argparse.Namespace) -> None:
    overrides = [*UNTESTED, f"total_steps={4 * options.steps}", f"steps_per_iteration={options.steps}"]

    def rate(settings: list[str], ranks: int, core: int = 0) -> float:
        rows = train("fetch-push", [*overrides, *settings], ranks, options.limit, core)
        if len(rows) < 2:
            sys.exit("Two iterations did not fit in the limit. Raise --limit.")
        first, last = rows[0], rows[-1]  # the first iteration loads and compiles
        return (last["env_steps"] - first["env_steps"]) / (last["wall_s"] - first["wall_s"])

    # Two separate runs show what the second core is worth: on a shared machine, that changes by the hour.
    print("| Mode | Seed | Steps per second, one core | 2 ranks | Ratio | Of 2 separate runs |\n" + "| --- " * 6 + "|")
    for mode in options.modes or [load_config("fetch-push").distributed.mode]:
        for seed in range(options.seeds):
            settings = [f"distributed.mode={mode}", f"seed={seed}"]
            one, two = rate(settings, 1, seed % 2), rate(settings, 2)
            with ThreadPoolExecutor() as pool:
                apart = sum(pool.map(partial(rate, settings, 1), (0, 1)))
            print(f"| {mode} | {seed} | {one:,.0f} | {two:,.0f} | {two / one:.2f} | {apart / one:.2f} |")


def batches(options: argparse.Namespace) -> None:
    def steps(preset: str, scale: int, seed: int) -> str:
        """Until 9 of 10 test episodes succeed. Short calls keep the few updates of a large scale from waiting."""
        every, limit = {"point-maze-large": (5000, 80_000), "fetch-reach": (200, 4000)}[preset]
        settings = {"seed": seed, "distributed.batch_scale": scale, "total_steps": limit, "steps_per_iteration": every}
        settings |= {"stop_at_success": None, "evaluation.episodes": 10}
        settings[f"levels.{len(load_config(preset).levels) - 1}.learner.updates_per_call"] = 5 if scale > 1 else 20
        with Trainer(load_config(preset, settings)) as trainer:
            while not trainer.done:
                if trainer.train()["metrics"]["test/success_rate"] >= 0.9:
                    return f"{trainer.loop.env_steps:,}"
        return "unsolved"

    print("| `batch_scale` | `point-maze-large` | `fetch-reach` |\n| --- | --- | --- |")
    for scale in (1, 4, 16):
        seeds = range(100, 100 + options.seeds)
        cells = ("; ".join(steps(name, scale, seed) for seed in seeds) for name in ("point-maze-large", "fetch-reach"))
        print(f"| {scale} | {' | '.join(cells)} |")


def cpu_ms(work: Callable[[], Any], repeats: int = 3) -> float:
    work()  # the first call may compile
    began = time.process_time()
    for _ in range(repeats):
        work()
    return 1000 * (time.process_time() - began) / repeats


def sizes_and_times(preset: str) -> dict[str, float]:
    with Trainer(load_config(preset, UNTESTED)) as trainer:
        loop, rng = trainer.loop, np.random.default_rng(0)
        loop.advance(lambda: True, lambda: None)
        level, (experience,) = loop.levels[-1], loop.collect()
        settings, policy = level.settings, level.policy
        batch = pack(state := experience.to_state())
        summaries = pack([each | {"batches": {}} for each in state["levels"]])

        def draw(rows: int = settings.batch_size) -> Any:
            return level.replay.sample(settings.updates_per_call, rows, rng)

        whole, small = draw(), draw(4)
        drawn, gradient = pack(whole), sum(weights.nbytes for weights in policy.weights.values())
        return {
            "steps in a batch": (steps := count_steps(experience.levels[0])[0]),
            "learner calls per batch": steps * settings.updates_per_step / settings.updates_per_call,
            "batch, kB": len(batch) / 1e3,
            "its summaries, kB": len(summaries) / 1e3,
            "gradient, kB": gradient / 1e3,
            "weights, targets and Adam, kB": 4 * gradient / 1e3,
            "published policies, kB": len(pack(trainer.worker.get_weights())) / 1e3,
            "rows for one call, kB": len(drawn) / 1e3,
            "collecting a batch, ms": cpu_ms(loop.collect),
            "taking in a batch, ms": cpu_ms(lambda: loop.absorb(Experience.from_state(unpack(batch)))),
            "drawing and packing for a call, ms": cpu_ms(lambda: pack(draw())),
            "unpacking that, ms": cpu_ms(lambda: unpack(drawn)),
            "a call, ms": cpu_ms(lambda: level.learner.update(whole, rng)),
            "a call on 4 rows an update, ms": cpu_ms(lambda: level.learner.update(small, rng)),
        }


def messages(options: argparse.Namespace) -> None:
    fetch, maze = sizes_and_times("fetch-push"), sizes_and_times("point-maze-large")
    print("| | fetch-push | point-maze-large |\n| --- | --- | --- |")
    for name in fetch:
        print(f"| {name} | {fetch[name]:,.1f} | {maze[name]:,.1f} |")


def checkpoints(options: argparse.Namespace) -> None:
    config = load_config("fetch-push", [*UNTESTED, f"steps_per_iteration={options.steps}"])
    with tempfile.TemporaryDirectory(dir=".") as folder:  # on the disk that runs go to
        with Trainer(config, folder) as trainer:
            trainer.train()
            buffer = trainer.loop.levels[0].replay.buffer
            rows = buffer.since(0)
            while buffer.end < options.rows:  # copies of one iteration's rows, saved as a long run would save them
                buffer.add(rows)
                trainer.save()
            trainer.train()  # a row counts the save before it, and this one counts all those above
            row = trainer.train()["metrics"]
        seconds = sum(value for name, value in row.items() if name.startswith("time/"))
        megabytes = sum(path.stat().st_size for path in Path(folder).rglob("*.npz")) / 1e6
        began = time.perf_counter()
        Trainer.resume(folder).close()
        print(
            f"With {len(buffer):,} rows in replay ({megabytes:.0f} MB on disk), saving takes "
            f"{1000 * row['time/saving']:.0f} ms, {row['time/saving'] / seconds:.2%} of an iteration of "
            f"{options.steps:,} steps. Resuming takes {time.perf_counter() - began:.1f} s."
        )


PARTS = {part.__name__: part for part in (modes, throughput, messages, batches, checkpoints)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default all")
    parser.add_argument("--modes", nargs="+", choices=MODES, help="by default all, and for throughput the preset's")
    parser.add_argument("--preset", choices=TARGETS, default="point-maze-large", help="for modes")
    parser.add_argument("--seeds", type=int, default=1, help="runs per case, in modes, throughput and batches")
    parser.add_argument("--limit", type=float, default=300, help="seconds after which a run is stopped")
    parser.add_argument("--steps", type=int, default=4000, help="steps in an iteration of FetchPush")
    parser.add_argument("--rows", type=int, default=1_000_000, help="rows in replay, for checkpoints")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    sys.stdout.reconfigure(line_buffering=True)
    for name in options.parts or PARTS:
        print(f"\n## {name}\n")
        PARTS[name](options)


if __name__ == "__main__":
    main()
