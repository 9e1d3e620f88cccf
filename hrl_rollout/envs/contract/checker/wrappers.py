"""Which of a user's wrappers hides the goals, changes them, or does not treat every episode alike."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import pairwise
from typing import Any
from unittest.mock import patch

import numpy as np

from hrl_rollout.core.task import GOAL_KEYS, Task, flat
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.adapter import has_goals, wrappers
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.contract.checker.finding import Finding
from hrl_rollout.envs.contract.trials import RandomPlayer

_HARMLESS = ("hrl_rollout.", "gymnasium.wrappers.common")  # ours, and those that `gymnasium.make` adds
_REPEATS = 16

Glance = dict[GymEnv, tuple[Any, Any]]
"""The observation and reward that each layer gave for one step, from the inside out."""


def hidden_goals(env: GymEnv) -> Iterator[Finding]:
    if has_goals(env.observation_space) or not env.has_wrapper_attr("compute_reward"):
        return
    for wrapper in _users_wrappers(env):
        if has_goals(wrapper.env.observation_space):
            yield Finding(
                "problem",
                f"The wrapper {type(wrapper).__name__} hides the environment's goals, and so prevents hindsight. "
                "Remove it: policies take the dict as it is. Or set env.goal=null to learn from the reward alone.",
                "hindsight",
            )


def glance(env: GymEnv, task: Task) -> Glance:
    """Always the same step of the same episode. Without a wrapper of the user's, none is taken."""
    seen: Glance = {}
    if not _users_wrappers(env):
        return seen

    def noting(layer: GymEnv, step: Any) -> Any:
        def noted(*arguments: Any, **named: Any) -> Any:
            result = step(*arguments, **named)
            seen[layer] = calls.copied((result[0], result[1]))
            return result

        return noted

    calls.reset(env, 0)
    with ExitStack() as taps:
        for layer in (*wrappers(env), env.unwrapped):
            taps.enter_context(patch.object(layer, "step", noting(layer, layer.step)))
        RandomPlayer(task.actions, 0).step(env)
    return seen


def wrapper_fault(env: GymEnv, task: Task, first: Glance) -> Finding | None:
    """`first` was taken before the environment played many episodes."""
    later = [glance(env, task) for _ in range(_REPEATS)]
    return _with_memory(first, later) or _changing_goals(first)


def _users_wrappers(env: GymEnv) -> list[Any]:
    return [wrapper for wrapper in wrappers(env) if not type(wrapper).__module__.startswith(_HARMLESS)]


def _with_memory(first: Glance, later: Sequence[Glance]) -> Finding | None:
    """A wrapper that makes something else of the same input, and not by chance."""
    repeats = {layer: all(calls.same(first[layer], each[layer]) for each in later) for layer in first}
    for inner, wrapper in pairwise(first):
        if repeats[inner] and not repeats[wrapper] and _settles([each[wrapper] for each in later]):
            return Finding(
                "problem",
                f"The wrapper {type(wrapper).__name__} keeps running statistics, or other state from earlier "
                "episodes. Each simulator would have its own, and neither replay nor the saved agent would know them. "
                "Remove it: policies normalise their inputs themselves.",
                "learning",
            )
    return None


def _settles(outputs: Sequence[Any]) -> bool:
    """Given one input again and again, statistics stay or move steadily one way. Noise goes to and fro."""
    moves = np.diff([flat(output) for output in outputs], axis=0)
    lengths = np.linalg.norm(moves, axis=1)
    return bool(not lengths.any() or (lengths.all() and np.linalg.norm(moves.sum(0)) > lengths.sum() / 2))


def _changing_goals(seen: Glance) -> Finding | None:
    layers = list(seen)
    judge = max((index for index, layer in enumerate(layers) if hasattr(layer, "compute_reward")), default=None)
    if judge is None or not has_goals(layers[-1].observation_space):
        return None
    with_goals = [layer for layer in layers[judge:] if has_goals(layer.observation_space)]
    for inner, wrapper in pairwise(with_goals):
        given, passed_on = (flat({key: seen[layer][0][key] for key in GOAL_KEYS[1:]}) for layer in (inner, wrapper))
        if given.shape != passed_on.shape or not np.allclose(given, passed_on, equal_nan=True):
            return Finding(
                "problem",
                f"The wrapper {type(wrapper).__name__} changes the goals, and compute_reward below it expects them "
                "unchanged. Apply it to 'observation' alone, or give it a compute_reward for its own goals.",
                "replay",
            )
    return None
