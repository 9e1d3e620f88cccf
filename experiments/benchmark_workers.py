"""What workers and `overlap` gain. Run it on an idle Linux machine with at least two cores.

    python experiments/benchmark_workers.py [--before CHECKOUT] [--turns N] [PART ...]

Each side of a comparison is a process of its own, held to its cores. The sides take turns, and only one runs at a time.
Start-up is left out: each side has made its simulators, and compiled its updates, before its first turn.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import gymnasium

HERE = Path(__file__).resolve().parent
ENDLESS = {"total_steps": 10**7, "stop_at_success": None}


class Sleepy(gymnasium.Wrapper):
    """A simulator that waits 10 ms for each step, as one behind a socket would."""

    def __init__(self) -> None:
        super().__init__(gymnasium.make("Pendulum-v1", max_episode_steps=25))

    def step(self, action):
        time.sleep(0.01)
        return super().step(action)


def serve_turns(preset: str | dict, overrides: dict, cores: list[int]) -> None:
    """One side: an iteration for each line that comes in, with its tests and its checkpoint."""
    os.sched_setaffinity(0, cores)
    from hrl_rollout import Trainer, load_config

    with tempfile.TemporaryDirectory() as out, Trainer(load_config(preset, ENDLESS | overrides), f"{out}/run") as run:
        steps = 0
        while sys.stdin.readline():
            began, before = time.perf_counter(), steps
            steps = run.train()["timesteps_total"]
            print((steps - before) / (time.perf_counter() - began), flush=True)


class Side:
    def __init__(self, preset: str | dict, overrides: dict, cores: int, checkout: Path = HERE.parent) -> None:
        job = [preset, overrides, sorted(os.sched_getaffinity(0))[:cores]]
        self.process = subprocess.Popen(
            [sys.executable, __file__, "--side", json.dumps(job)],
            env=os.environ | {"PYTHONPATH": str(checkout.resolve())},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def turn(self) -> float:
        """Steps per second."""
        print(file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())


def compare(label: str, side: Side, baseline: Side) -> None:
    with side.process, baseline.process:
        _, *turns = [(side.turn(), baseline.turn()) for _ in range(1 + options.turns)]
    ratios, (own, base) = [own / base for own, base in turns], map(median, zip(*turns, strict=True))
    each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
    print(f"{label}: {median(ratios):.2f}× (each: {each}); {own:,.0f} against {base:,.0f} steps/s", flush=True)


def cores() -> None:
    """As `auto` trains it, in shorter iterations in which tests keep their share of the time."""
    halved = {"steps_per_iteration": 4800, "evaluation.episodes": 8}
    compare("FetchPush-v4, two cores against one", *(Side("FetchPush-v4", halved, count) for count in (2, 1)))


def overlap() -> None:
    """What it costs where it cannot help."""
    halved = {"steps_per_iteration": 4800, "evaluation.episodes": 8}
    sides = (Side("FetchPush-v4", halved | {"overlap": each}, 1) for each in (True, False))
    compare("FetchPush-v4 on one core, with overlap against without", *sides)


def sleep() -> None:
    config = {"env": {"factory": "benchmark_workers:Sleepy"}, "levels": [{"policy": "random"}]}
    config |= {"rollout_batch_size": 16, "evaluation": {"episodes": 0}}
    many = Side(config, {"workers": 16, "steps_per_iteration": 3200}, 2)
    one = Side(config, {"workers": 1, "steps_per_iteration": 400}, 2)
    compare("10 ms a step, 16 workers against one", many, one)


def maze() -> None:
    if options.before is None:
        print("point-maze-large: skipped. Give --before a checkout to compare with.")
        return
    now, before = (Side("point-maze-large", {}, 2, checkout) for checkout in (HERE.parent, options.before))
    compare(f"point-maze-large on two cores, against {options.before}", now, before)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cores, overlap, sleep, maze)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--before", type=Path, metavar="CHECKOUT", help="an earlier version, for the maze")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--side", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}")
    if options.side:
        serve_turns(*options.side)
    else:
        print(f"Medians of {options.turns} turns of one iteration each, without start-up.")
        for name in options.parts or parts:
            parts[name]()
