"""Several instances of an environment, or one where it allows no more."""

from collections.abc import Callable
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from hrl_rollout.core.errors import RunError
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.adapter import describe_spaces
from hrl_rollout.envs.contract.calls import GymEnv

_STEPS, _VOTES = 8, 8


class Instances(NamedTuple):
    envs: list[GymEnv]
    why_one: str | None = None
    """Set where more were wanted."""


class Tryout(NamedTuple):
    rows: Array | None
    """Those of a few fixed steps, by which another instance can be known as alike. None if they do not repeat."""
    step_s: float


def try_out(env: GymEnv) -> Tryout:
    task, seconds = describe_spaces(env.observation_space, env.action_space), list[float]()
    rows, again = (_episode(task, env, None, seconds.append) for _ in range(2))
    return Tryout(rows if calls.same(rows, again) else None, median(seconds))


def make_instances(first: GymEnv, make: Callable[[], GymEnv], count: int) -> Instances:
    """`first`, which `make` made, and as many more as make `count`."""
    envs = [first]
    try:
        while len(envs) < count:
            envs.append(make())
    except RunError:
        raise
    except Exception as error:  # the first was made alike, so it is the number that is refused
        why = f"The environment refuses another instance in one process ({error!r:.120})"
    else:
        if count == 1 or not share_a_world(*envs[:2]):
            return Instances(envs)
        why = "The environment's instances share one world, in which each moves the others"
    if len(envs) > 1:  # closing one may close what they share
        for env in envs:
            calls.close(env)
        envs = [make()]
    return Instances(envs, f"{why}, so episodes run one at a time.")


def share_a_world(env: GymEnv, other: GymEnv) -> bool:
    task = describe_spaces(env.observation_space, env.action_space)
    alone = _episode(task, env, None)
    if calls.same(alone, _episode(task, env, other)):
        return False
    if all(calls.same(alone, _episode(task, env, None)) for _ in range(2)):  # it may take two goals in turn
        return True
    # It never repeats itself, as with a real robot.
    return sum(_jumps_to_other(task, env, other, seed) for seed in range(_VOTES)) > _VOTES / 2


def _episode(task: Task, env: GymEnv, other: GymEnv | None, timed: Callable[[float], None] = lambda _: None) -> Any:
    """The rows of a few steps with fixed actions, while `other` takes its own between them."""
    own, others = np.random.default_rng(0), np.random.default_rng(1)
    seen, other_going = [calls.reset(env, 0)], other is not None
    if other is not None:
        calls.reset(other, 1)
    for _ in range(_STEPS):
        if other is not None and other_going:
            other_going = not _step(task, other, task.actions.sample(others))[1]
        action, began = task.actions.sample(own), perf_counter()
        raw, ended = _step(task, env, action)
        timed(perf_counter() - began)
        seen.append(raw)
        if ended:
            break
    return np.nan_to_num(task.flatten(seen))


def _jumps_to_other(task: Task, env: GymEnv, other: GymEnv, seed: int) -> bool:
    """Whether a step of `env` ends up where `other` has gone meanwhile, and not where it stood itself."""
    action = task.actions.sample(np.random.default_rng(seed))
    start, elsewhere = calls.reset(env, seed), calls.reset(other, seed + _VOTES)
    for _ in range(_STEPS):
        elsewhere, ended = _step(task, other, action)
        if ended:
            break
    before, away, after = task.flatten([start, elsewhere, _step(task, env, action)[0]])[:, : task.state_size]
    return bool(np.linalg.norm(after - away) < np.linalg.norm(after - before) / 2)


def _step(task: Task, env: GymEnv, action: Any) -> tuple[Any, bool]:
    outcome = calls.step(env, task.actions.for_simulator(action))
    return outcome.observation, outcome.terminated or outcome.truncated
