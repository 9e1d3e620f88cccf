"""The cost of a training step, and memory, with ten times the slots, replay or steps.

Each case trains `point-maze-large` in a process of its own, so that none reuses memory that another has freed.
The cases then take turns, an iteration at a time.
"""

import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context

import numpy as np
import psutil

from hrl_rollout import Trainer, load_config
from hrl_rollout.envs.families.making import make_env

SETTINGS = {
    "total_steps": 10**7,
    "stop_at_success": None,
    "evaluation.episodes": 0,
    "steps_per_iteration": 4000,
    "env.kwargs.max_episode_steps": 100,
    # Updates do all their work, but leave the child as it is. A skilled one would call its parent more often.
    "levels.1.learner.learning_rate": 1e-12,
}
CASES = {  # slots, replay capacity in rows, and steps taken before the turns
    "base": (4, 5_000, 24_000),
    "slots": (40, 5_000, 24_000),
    "steps": (4, 5_000, 240_000),
    "steps and replay": (4, 50_000, 240_000),
}

trainer: Trainer  # of the case that this process runs


def megabytes() -> float:
    """This process's own memory. Pages of shared libraries are left out, because the system drops them at will."""
    memory = psutil.Process().memory_info()
    return (memory.rss - getattr(memory, "shared", 0)) / 1e6


def prepare(slots: int, capacity: int, steps: int) -> tuple[float, float, float]:
    """Train for `steps`. Returns the megabytes in use after the first iteration and at the end, and replay's part."""
    global trainer
    settings = SETTINGS | {"rollout_batch_size": slots, "levels.1.replay.capacity": capacity}
    trainer = Trainer(load_config("point-maze-large", settings))
    trainer.train()
    first = megabytes()
    while trainer.loop.env_steps < steps:
        trainer.train()
    last = megabytes()
    rows = trainer.loop.levels[1].replay.buffer.since(0)
    return first, last, sum(column.nbytes for column in rows.values()) / 1e6


def microseconds_per_step() -> float:
    steps, began = trainer.loop.env_steps, time.process_time()
    trainer.train()
    return 1e6 * (time.process_time() - began) / (trainer.loop.env_steps - steps)


def traces() -> int:
    return trainer.loop.levels[1].learner.optimizer.traces


def simulator_megabytes(count: int) -> float:
    before, envs = megabytes(), [make_env(trainer.config.env.id) for _ in range(count)]
    for env in envs:
        env.reset(seed=0)
        env.step(np.zeros(env.action_space.shape))
    return megabytes() - before


def scaling(turns: int = 15) -> None:
    with ExitStack() as stack:
        cases = {name: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for name in CASES}
        memory = [cases[name].submit(prepare, *case).result() for name, case in CASES.items()]
        costs = np.array(
            [[case.submit(microseconds_per_step).result() for case in cases.values()] for _ in range(turns)]
        )
        for (name, case), (first, last, replay), own in zip(cases.items(), memory, costs.T, strict=True):
            low, middle, high = np.percentile(own / costs[:, 0], [25, 50, 75])
            print(
                f"{name} {CASES[name]}: {np.median(own):.0f} µs per step, {middle:.2f}× the base (quartiles {low:.2f}, "
                f"{high:.2f}); {first:.1f} MB at first and {last:.1f} at last, {replay:.1f} of them replay; "
                f"{case.submit(traces).result()} trace"
            )
        more = CASES["slots"][0] - CASES["base"][0]
        print(f"{more} more simulators alone: {cases['base'].submit(simulator_megabytes, more).result():.1f} MB")
