"""Reads an environment's conventions into a `Task`, so that nothing else has to know them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_space import GoalGroup, GoalSpace
from hrl_rollout.core.task import GOAL_KEYS, ActionSpace, Task, flat_size
from hrl_rollout.core.types import Array
from hrl_rollout.envs.making import GymEnv
from hrl_rollout.envs.reward import TaskReward
from hrl_rollout.goals.probe import SuccessTest, probe_groups

_RESETS = 32
_GUESSED_TOLERANCE = 0.05  # of the widest goal dimension, where no reward tells

Space = spaces.Space[Any]


def has_goals(space: Space) -> bool:
    return isinstance(space, spaces.Dict) and set(GOAL_KEYS) <= set(space.spaces)


def describe(env: GymEnv) -> tuple[Task, TaskReward | None]:
    """Probe a simulator. One with goals is reset and stepped for that; one without is left alone."""
    task = describe_spaces(env.observation_space, env.action_space)
    found: dict[str, Any] = {"episode_steps": env.spec.max_episode_steps if env.spec else None}
    if not task.goal_space.size:
        return task.model_copy(update=found), None
    if not env.has_wrapper_attr("compute_reward"):
        raise UserError("The environment has goals but no compute_reward(achieved, desired, info). Add one.")

    resets = (env.reset(seed=seed)[0] for seed in range(_RESETS))
    samples = np.array([goal for raw in resets for goal in _goals(raw, env.observation_space)])
    info = dict(env.step(task.actions.for_simulator(task.actions.sample(np.random.default_rng(0))))[4])
    reward = TaskReward(env.get_wrapper_attr("compute_reward"), samples, info)

    flat = samples.reshape(len(samples), -1)
    goal_space = _goal_space(env.observation_space, task.observation_size, flat)
    if met := success_test(env, reward):
        goal_space = GoalSpace.parse(goal_space.model_dump() | {"groups": probe_groups(met, flat)})
    key = next((key for key in ("is_success", "success") if key in info), None)
    arrival = key == "success" or _terminates_at_goal(env, samples[0], info)
    found |= {"goal_space": goal_space, "success_key": key, "success": "arrival" if arrival else "final_step"}
    return task.model_copy(update=found), reward


def success_test(env: GymEnv, reward: TaskReward) -> SuccessTest | None:
    """The environment's own test of any pair of flat goals, if it has one."""
    if reward.sparse:
        return lambda achieved, goal: reward.single(achieved, goal) == reward.best
    if env.has_wrapper_attr("_is_success"):  # Fetch and Hand, whose dense variants keep their tolerance there
        return lambda achieved, goal: bool(env.get_wrapper_attr("_is_success")(achieved, goal))
    return None


def describe_spaces(observations: Space, actions: Space) -> Task:
    """As much of a task as its spaces tell. The goal tolerance is a guess."""
    action_space = _action_space(actions)
    if isinstance(observations, spaces.Discrete):
        size, first = int(observations.n), int(observations.start)
        return Task(observation_size=size, one_hot_from=first, actions=action_space)
    if not has_goals(observations):
        return Task(observation_size=flat_size(observations.sample()), actions=action_space)
    example = observations.sample()
    if isinstance(example["desired_goal"], Mapping):
        raise UserError(
            f"This environment's goals are dictionaries ({', '.join(example['desired_goal'])}), and hindsight "
            "needs arrays, with a compute_reward that depends on its arguments alone. Wrap it to give both."
        )
    if np.shape(example["achieved_goal"]) != np.shape(example["desired_goal"]):
        raise UserError("achieved_goal and desired_goal must have the same shape in the observation space.")
    size = flat_size(example["observation"])
    unit_box = np.array([[-1.0], [1.0]]).repeat(flat_size(example["desired_goal"]), axis=1)
    return Task(observation_size=size, actions=action_space, goal_space=_goal_space(observations, size, unit_box))


def _goals(raw: Any, space: Any) -> list[Array]:
    """Copies of the desired and the achieved goal, since an environment may reuse its arrays."""
    if not isinstance(raw, Mapping) or not set(GOAL_KEYS) <= set(raw):
        raise UserError(f"reset() must return (observation, info), the observation a dict of {', '.join(GOAL_KEYS)}.")
    goals = {key: np.array(raw[key], float) for key in ("desired_goal", "achieved_goal")}
    for key, goal in goals.items():
        if goal.shape != space[key].shape:
            raise UserError(f"reset() gives {key} the shape {goal.shape}, but its space has {space[key].shape}.")
        if not np.isfinite(goal).all():
            raise UserError(f"reset() gives NaN or infinity in {key}. Goals must be finite.")
    return list(goals.values())


def _action_space(space: Space) -> ActionSpace:
    if isinstance(space, spaces.Discrete):
        return ActionSpace(choices=int(space.n), first=int(space.start))
    if not isinstance(space, spaces.Box) or not space.is_bounded():
        raise UserError(f"Actions must be Discrete or a Box with finite bounds, not {space}. Wrap the environment.")
    shape = None if len(space.shape) == 1 else space.shape
    return ActionSpace(low=tuple(space.low.ravel().tolist()), high=tuple(space.high.ravel().tolist()), shape=shape)


def _goal_space(observations: Any, observation_size: int, samples: Array) -> GoalSpace:
    """Declared bounds where they are finite, and the padded range of `samples` elsewhere."""
    low, high = samples.min(0), samples.max(0)
    low, high = low - 0.1 * (high - low), high + 0.1 * (high - low)
    if isinstance(declared := observations["desired_goal"], spaces.Box):
        usable = (np.abs(declared.low) < 1e30).ravel() & (np.abs(declared.high) < 1e30).ravel()
        low, high = np.where(usable, declared.low.ravel(), low), np.where(usable, declared.high.ravel(), high)
    dims = tuple(range(len(low)))
    return GoalSpace(
        dims=tuple(observation_size + dim for dim in dims),
        low=tuple(low.tolist()),
        high=tuple(high.tolist()),
        groups=(GoalGroup(dims=dims, tolerance=_GUESSED_TOLERANCE * float((high - low).max())),),
    )


def _terminates_at_goal(env: GymEnv, goal: Array, info: Mapping[str, Any]) -> bool:
    if not env.has_wrapper_attr("compute_terminated"):
        return False
    try:
        return bool(env.get_wrapper_attr("compute_terminated")(goal, goal, info))
    except NotImplementedError:  # GoalEnv's stub
        return False
