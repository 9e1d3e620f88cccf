"""Speed on one core, beside Stable-Baselines3 and the machine's limits. Run it on an idle machine.

    make bench
    python experiments/benchmark.py [--peer PYTHON] [--repeats N] [PART ...]

Whatever is compared runs in alternation, and is reported as a ratio.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from benchmark_scaling import scaling
from threadpoolctl import threadpool_limits

from hrl_rollout import ActorCriticPolicy, GoalGroup, GoalSpace, RolloutWorker, Trainer, load_config
from hrl_rollout.envs.making import make_env
from hrl_rollout.goals.samplers import TargetSuccessCurriculum

MAZE = "PointMaze_Large-v3"


def rate(work: Callable[[], float]) -> float:
    """Units per second, where `work` returns how many it did."""
    began = time.perf_counter()
    return work() / (time.perf_counter() - began)


def compare(label: str, ratios: list[float], detail: str) -> None:
    print(f"{label}: {median(ratios):.2f}× (each: {', '.join(f'{r:.2f}' for r in ratios)}); {detail}", flush=True)


def peer(*arguments: object) -> float:
    command = [options.peer, Path(__file__).with_name("benchmark_peer.py"), arguments[0], json.dumps(arguments[1:])]
    return json.loads(subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()[-1])


def started(env_id: str, seed: int = 0) -> object:
    env = make_env(env_id)
    env.reset(seed=seed)
    return env


def bare(envs: list, steps: int, rng: np.random.Generator) -> int:
    """Step simulators that have been reset, in turn, with random actions that were drawn beforehand."""
    space = envs[0].action_space
    for actions in rng.uniform(space.low, space.high, (steps, len(envs), *space.shape)).astype(np.float32):
        for env, action in zip(envs, actions, strict=True):
            if any(env.step(action)[2:4]):
                env.reset()
    return steps * len(envs)


def limits() -> None:
    tasks = {"FetchPush-v4": 1000, "AntMaze_UMaze-v5": 2000, MAZE: 10_000}
    tasks |= {"TowerBuild-gripper_above-o2-h2-2-v0": 4000, "AntFourRooms-v0": 2000, "PendulumGoal-v0": 20_000}
    rng = np.random.default_rng(0)
    for env_id, steps in tasks.items():
        print(f"bare {env_id}: {rate(partial(bare, [started(env_id)], steps, rng)):,.0f} steps/s")
    matrix = np.ones((256, 256), np.float32)
    flops = rate(lambda: sum(2 * 256 * (matrix @ matrix).size for _ in range(1000)))
    print(f"matrix multiply, 256³: {flops / 1e9:.0f} GFLOP/s")


def throughput() -> None:
    for hidden, steps in (([64, 64], 2000), ([256, 256, 256], 1000)):
        settings = {"env.id": "FetchPush-v4", "rollout_batch_size": 4, "evaluation.episodes": 0, "total_steps": 10**6}
        settings |= {"steps_per_iteration": steps, "levels.0.options.hidden": hidden}
        settings |= {"levels.0.learner": {"updates_per_step": 0.5, "batch_size": 256}}
        with Trainer(load_config("her", settings)) as trainer:
            trainer.train()  # compiles
            pairs = [
                (rate(lambda steps=steps: trainer.train() and steps), peer("throughput", hidden, steps))
                for _ in range(options.repeats)
            ]
        ours, theirs = np.median(pairs, axis=0)
        compare(f"FetchPush, {hidden}", [a / b for a, b in pairs], f"{ours:.0f} against SB3's {theirs:.0f} steps/s")


def reach() -> None:
    def ours(seed: int) -> int | None:
        with tempfile.TemporaryDirectory() as folder:
            command = ["train", "fetch-reach", "stop_at_success=0.9", "--seed", str(seed), "--out", folder]
            subprocess.run([sys.executable, "-m", "hrl_rollout", *command], check=True, capture_output=True)
            with Path(folder, "progress.csv").open() as file:
                *_, last = csv.DictReader(file)
        return int(last["env_steps"]) if float(last["test/success_rate"]) >= 0.9 else None

    def timed(train: Callable[[], float | None]) -> tuple[float, float | None]:
        began = time.perf_counter()
        steps = train()
        return round(time.perf_counter() - began, 1), steps

    pairs = [(timed(partial(ours, seed)), timed(partial(peer, "reach", seed))) for seed in range(options.repeats)]
    compare("launch to 90% on FetchReach", [b[0] / a[0] for a, b in pairs], f"(seconds, steps), ours first: {pairs}")


def collect() -> None:
    def nested(*horizons: int) -> ActorCriticPolicy:
        policy = None
        for horizon in (*horizons, None):
            policy = ActorCriticPolicy(policy, horizon=horizon, hidden=(64, 64, 64))
        return policy

    for label, policy, fragment in (("one level", nested(), 100), ("three levels", nested(10, 10), 1)):
        worker = RolloutWorker(partial(make_env, MAZE), policy, rollout_batch_size=16, rollout_fragment_length=fragment)
        envs, rng = [started(MAZE, seed) for seed in range(16)], np.random.default_rng(0)
        # Many short turns, because a shared machine's speed swings within seconds.
        pairs = [
            (rate(lambda worker=worker: worker.sample()["steps"].sum()), rate(partial(bare, envs, 100, rng)))
            for _ in range(10 * options.repeats)
        ]
        low, middle, high = np.percentile([ours / theirs for ours, theirs in pairs], [25, 50, 75])
        print(f"collecting with {label}: {middle:.0%} of the bare simulator's rate (quartiles {low:.0%}, {high:.0%})")


def masks() -> None:
    curriculum, rng = TargetSuccessCurriculum(), np.random.default_rng(0)
    groups = [GoalGroup(dims=range(21), tolerance=1)]
    curriculum.bind(GoalSpace(dims=range(21), low=[0] * 21, high=[1] * 21, groups=groups))

    def between_probes() -> int:
        """With 8 slots and a probe every tenth round, 72 masks share one weighing."""
        curriculum.update(rng.random((8, 21)) < 0.9)
        return len([curriculum.draw_mask(rng) for _ in range(72)])

    print(f"a mask over 21 dimensions: {1000 / median(rate(between_probes) for _ in range(9)):.2f} ms, amortised")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (limits, masks, collect, scaling, throughput, reach)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--peer", default=".venv-bench/bin/python", help="a Python with the bench extra")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):  # child processes inherit the one core
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    threadpool_limits(1)
    for name in options.parts or parts:
        parts[name]()
