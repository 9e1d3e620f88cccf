"""Several instances of an environment, or one where it allows no more."""

from collections.abc import Callable, Iterator
from statistics import median
from typing import NamedTuple

import numpy as np

from hrl_rollout.core.errors import RunError
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.adapter import describe_spaces
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.contract.trials import RandomPlayer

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
    first, again = _episode(env), _episode(env)
    return again if calls.same(first.rows, again.rows) else Tryout(None, again.step_s)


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
    alone = _episode(env).rows
    if calls.same(alone, _episode(env, other).rows):
        return False
    if all(calls.same(alone, _episode(env).rows) for _ in range(2)):  # it may take two goals in turn
        return True
    # It never repeats itself, as with a real robot.
    return sum(_jumps_to_other(env, other, seed) for seed in range(_VOTES)) > _VOTES / 2


def _episode(env: GymEnv, other: GymEnv | None = None) -> Tryout:
    """A few steps with fixed actions, while `other` takes its own between them."""
    task = describe_spaces(env.observation_space, env.action_space)
    player, seen = RandomPlayer(task.actions, 0), [calls.reset(env, 0)]
    meanwhile: Iterator[object] = iter(())
    if other is not None:
        calls.reset(other, 1)
        meanwhile = RandomPlayer(task.actions, 1).play(other, _STEPS)
    next(meanwhile, None)
    for outcome in player.play(env, _STEPS):
        seen.append(outcome.observation)
        next(meanwhile, None)
    return Tryout(np.nan_to_num(task.flatten(seen)), median(player.step_s))


def _jumps_to_other(env: GymEnv, other: GymEnv, seed: int) -> bool:
    """Whether a step of `env` ends up where `other` has gone meanwhile, and not where it stood itself."""
    task = describe_spaces(env.observation_space, env.action_space)
    player = RandomPlayer(task.actions, seed)
    player.keep = True
    start = calls.reset(env, seed)
    calls.reset(other, seed + _VOTES)
    *_, elsewhere = player.play(other, _STEPS)
    seen = start, elsewhere.observation, player.step(env).observation
    before, away, after = task.flatten(seen)[:, : task.state_size]
    return bool(np.linalg.norm(after - away) < np.linalg.norm(after - before) / 2)
