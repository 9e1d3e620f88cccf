"""Speed on one core, beside SBX (Stable-Baselines3 on JAX) and the machine's limits. Run it on an idle machine.

    make bench
    python experiments/benchmark.py [--peer PYTHON] [--repeats N] [PART ...]

limits      the bare simulators' steps, and XLA's matrix products, per CPU-second
masks       the time to draw a goal mask
scaling     the cost of a step, and memory, with ten times the slots, replay or steps
throughput  SAC+HER on FetchPush in steps per CPU-second, against SBX and the limit

Whatever is compared runs in alternation, and is reported as a ratio.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from statistics import median

import numpy as np
from benchmark_scaling import scaling
from threadpoolctl import threadpool_limits

from hrl_rollout import GoalGroup, GoalSpace, Trainer, load_config
from hrl_rollout.curricula.samplers import TargetSuccessCurriculum
from hrl_rollout.envs.families.making import make_env

PUSH, BATCH, UPDATES_PER_STEP = "FetchPush-v4", 256, 0.5


def rate(work: Callable[[], float]) -> float:
    """Units per CPU-second, where `work` returns how many it did."""
    began = time.process_time()
    return work() / (time.process_time() - began)


def compare(label: str, ratios: list[float], detail: str) -> None:
    print(f"{label}: {median(ratios):.2f}× (each: {', '.join(f'{r:.2f}' for r in ratios)}); {detail}", flush=True)


@contextmanager
def peer() -> Iterator[Callable[..., float]]:
    """A process of SBX's, as a function that takes a request to benchmark_peer.py."""
    command = [options.peer, Path(__file__).with_name("benchmark_peer.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(*request: object) -> float:
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline() or sys.exit("The peer has failed."))

        yield ask


@cache
def started(env_id: str) -> object:
    env = make_env(env_id)
    env.reset(seed=0)
    return env


def bare_rate(env_id: str, steps: int) -> float:
    """Of a simulator alone, under random actions that were drawn beforehand."""
    env = started(env_id)
    space = env.action_space
    actions = np.random.default_rng(0).uniform(space.low, space.high, (steps, *space.shape)).astype(np.float32)

    def play() -> int:
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()
        return steps

    return rate(play)


@cache
def products() -> Callable[[], int]:
    """Compiled work that is nothing but products of 256×256 matrices, and returns its number of operations."""
    from hrl_rollout import tf  # not before the process is held to one core

    @tf.function(jit_compile=True, autograph=False)
    def power(matrix: tf.Tensor) -> tf.Tensor:
        return tf.while_loop(lambda done, _: done < 500, lambda done, x: (done + 1, x @ matrix), (0, matrix))[1]

    rotation = tf.cast(np.linalg.qr(np.random.default_rng(0).normal(size=(256, 256)))[0], tf.float32)
    power(rotation)
    return lambda: 500 * 2 * 256 * power(rotation).numpy().size


def limits() -> None:
    tasks = {PUSH: 1000, "AntMaze_UMaze-v5": 2000, "PointMaze_Large-v3": 10_000}
    tasks |= {"TowerBuild-gripper_above-o2-h2-2-v0": 4000, "AntFourRooms-v0": 2000, "PendulumGoal-v0": 20_000}
    for env_id, steps in tasks.items():
        print(f"bare {env_id}: {bare_rate(env_id, steps):,.0f} steps/s")
    print(f"XLA's matrix products, 256³: {rate(products()) / 1e9:.0f} GFLOP/s")


def operations(trainer: Trainer) -> int:
    """In the matrix products of one update of SAC. The gradient with respect to an observation is never needed."""
    networks = trainer.loop.levels[0].policy.networks
    actor, critic = (np.multiply(networks[name].sizes[:-1], networks[name].sizes[1:]) for name in ("actor", "critic"))
    # The actor runs forward twice and backward once, which costs double. Each of two critics runs forward three
    # times, backward once for its own loss, and once more, at single cost, for the actor's.
    return 2 * BATCH * (4 * actor.sum() - actor[0] + 2 * (6 * critic.sum() - critic[0]))


def throughput() -> None:
    for hidden, steps in (([64, 64], 2000), ([256, 256, 256], 600)):
        learner = {"name": "sac", "tau": 0.005, "updates_per_step": UPDATES_PER_STEP, "batch_size": BATCH}
        settings = {"env.id": PUSH, "rollout_batch_size": 4, "evaluation.episodes": 0, "total_steps": 10**6}
        settings |= {"steps_per_iteration": steps, "levels.0.options.hidden": hidden, "levels.0.learner": learner}
        turns = []
        with peer() as ask, Trainer(load_config("her", settings)) as trainer:
            trainer.train()  # compiles
            for _ in range(options.repeats):
                theirs, simulating = ask(hidden, steps), 1 / bare_rate(PUSH, 300)
                ours = rate(lambda trainer=trainer, steps=steps: trainer.train() and steps)
                multiplying = UPDATES_PER_STEP * operations(trainer) / rate(products())
                turns.append((ours, theirs, ours * (simulating + multiplying)))
        ours, theirs, share = np.median(turns, axis=0)
        detail = f"{ours:.0f} against SBX's {theirs:.0f} steps/s; {share:.0%} of the limit"
        compare(f"FetchPush, {hidden}", [turn[0] / turn[1] for turn in turns], detail)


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
    parts = {part.__name__: part for part in (limits, masks, scaling, throughput)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default all")
    parser.add_argument("--peer", default=".venv-bench/bin/python", help="a Python with the bench extra")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {', '.join(unknown)}; choose from {', '.join(parts)}")
    if hasattr(os, "sched_setaffinity"):  # child processes inherit the one core
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    threadpool_limits(1)
    os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["TF_NUM_INTEROP_THREADS"] = "1"
    for name in options.parts or parts:
        parts[name]()
