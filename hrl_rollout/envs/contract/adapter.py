"""Reads an environment's conventions into a `Task`, so that nothing else has to know them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_space import GoalGroup, GoalSpace
from hrl_rollout.core.task import GOAL_KEYS, SUCCESS_KEYS, Task, flat_size
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.action_spaces import declared_bounds, read_action_space
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.contract.entries import layout_of, simple_spaces
from hrl_rollout.envs.contract.extra_keys import NUMERIC, informs
from hrl_rollout.envs.contract.measuring import (
    GUESSED_TOLERANCE,
    SuccessTest,
    cut_at_keys,
    fitting_groups,
    quaternions,
    region_centre,
)
from hrl_rollout.envs.contract.reward import TaskReward
from hrl_rollout.envs.contract.trials import RandomPlayer

_RESETS, _MOVES = 32, 10

Space = spaces.Space[Any]


def has_goals(space: Space) -> bool:
    return isinstance(space, spaces.Dict) and set(GOAL_KEYS) <= set(space.spaces)


@calls.no_exit()
def describe(env: GymEnv) -> tuple[Task, TaskReward | None]:
    """Measure a simulator. One with goals is reset and stepped for that; one without is left alone."""
    task = describe_spaces(env.observation_space, env.action_space)
    stated: dict[str, Any] = {"episode_steps": env.spec.max_episode_steps if env.spec else None}
    stated |= task_facts(env) | {"notes": tuple(notes(env))}
    if not task.goal_space.size:
        return task.model_copy(update=stated), None
    if not env.has_wrapper_attr("compute_reward"):
        raise UserError("The environment has goals but no compute_reward(achieved, desired, info). Add one.")

    starts = [calls.reset(env, seed) for seed in range(_RESETS)]
    samples = np.array([goal for raw in starts for goal in _goals(raw, env.observation_space)])
    task = describe_spaces(env.observation_space, env.action_space, starts)
    samples = _with_moves_if_needed(env, task, samples)
    info = RandomPlayer(task.actions, 0).step(env).info
    reward = _measured_reward(env, task, samples, info)
    goal_space = _measured_goal_space(env, task, reward)
    key = next((key for key in SUCCESS_KEYS if key in info), None)
    arrival = key == "success" or _terminates_at_goal(env, goal_space, starts[0]["desired_goal"], info)
    found = {"goal_space": goal_space, "success_key": key, "success": "arrival" if arrival else "final_step"}
    return task.model_copy(update=stated | found), reward


def wrappers(env: GymEnv) -> Iterator[gymnasium.Wrapper[Any, Any, Any, Any]]:
    """From the outside in."""
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def task_facts(env: GymEnv) -> dict[str, Any]:
    """The fields of a `Task` that this package's wrappers state."""
    return {name: fact for wrapper in wrappers(env) for name, fact in vars(wrapper).get("task_facts", {}).items()}


def has_success_test(env: GymEnv) -> bool:
    """Fetch, Hand and parking keep theirs under this name, beside a dense reward, and others have followed them."""
    return env.has_wrapper_attr("_is_success")


def success_test(env: GymEnv, reward: TaskReward) -> SuccessTest | None:
    """The environment's own test of any pair of flat goals, if it has one."""
    if reward.sparse:
        return lambda achieved, goal: reward.single(achieved, goal) == reward.best
    if has_success_test(env):
        return lambda achieved, goal: bool(env.get_wrapper_attr("_is_success")(achieved, goal))
    if "goal_keys" in task_facts(env) and reward.has_plateau():  # it counts the keys that are met
        return lambda achieved, goal: reward.single(achieved, goal) == reward.best
    return None


def notes(env: GymEnv) -> list[str]:
    """What a user would not expect of how this environment is read."""
    space: Any = env.observation_space
    parts = simple_spaces(space["observation"] if has_goals(space) else space)
    texts = ["".join(f"[{key!r}]" for key in path) for path, part in parts if _is_text(part)]
    found = [f"Policies do not see observation{keys}, which is text." for keys in texts]
    return [*found, *task_facts(env).get("notes", ())]


def _is_text(space: Space) -> bool:
    return not isinstance(space, NUMERIC) and isinstance(space.sample(), str)


def describe_spaces(observations: Any, actions: Space, starts: Sequence[Any] = ()) -> Task:
    """As much of a task as its spaces tell, and perhaps some first observations. The goal tolerance is a guess."""
    action_space = read_action_space(actions)
    if isinstance(observations, spaces.Discrete):
        size, first = int(observations.n), int(observations.start)
        return Task(observation_size=size, one_hot_from=first, actions=action_space)
    if not has_goals(observations):
        if not (layout := layout_of(observations)).entries:
            raise UserError("An observation holds only text, and policies see numbers. Wrap it to give some.")
        return Task(observation_size=layout.pictures.stop, actions=action_space, layout=layout)
    example = observations.sample()
    if isinstance(example["desired_goal"], Mapping):
        raise UserError(
            f"This environment's goals are dictionaries ({', '.join(example['desired_goal'])}), and hindsight "
            "needs arrays. Make it from a config, where env.goal=auto flattens them."
        )
    if np.shape(example["achieved_goal"]) != np.shape(example["desired_goal"]):
        raise UserError("achieved_goal and desired_goal must have the same shape in the observation space.")
    extra = tuple(key for key in sorted(set(example) - set(GOAL_KEYS)) if informs(key, observations[key], starts))
    layout = layout_of(observations, ("observation", *extra, "achieved_goal"))
    size = layout.pictures.stop
    unit_box = np.array([[-1.0], [1.0]]).repeat(flat_size(example["desired_goal"]), axis=1)
    goal_space = _goal_space(observations, size, unit_box)
    return Task(observation_size=size, actions=action_space, goal_space=goal_space, extra_keys=extra, layout=layout)


def _with_moves_if_needed(env: GymEnv, task: Task, samples: Array) -> Array:
    """At rest, a velocity beside a cosine and a sine has a norm of 1, and would pass for a quaternion."""
    if not (suspected := quaternions(samples.reshape(len(samples), -1))):
        return samples
    moves = RandomPlayer(task.actions, 0).play(env, _MOVES)
    more = np.array([*samples, *(outcome.observation["achieved_goal"] for outcome in moves)], float)
    calls.reset(env, _RESETS - 1)
    return samples if quaternions(more.reshape(len(more), -1)) == suspected else more


def _measured_reward(env: GymEnv, task: Task, samples: Array, info: Mapping[str, Any]) -> TaskReward:
    def first_info(seed: int) -> dict[str, Any]:
        calls.reset(env, seed)
        return RandomPlayer(task.actions, seed).step(env).info

    reward = _reward(env, samples, info)
    if reward.best == reward.worst:  # no goal meets itself, so its region may lie beside it
        beside = region_centre(lambda achieved, goal: reward.single(achieved, goal) > reward.worst, reward.samples)
        reward = _reward(env, samples, info, beside)
    if reward.needs_info:
        reward.calibrate([first_info(seed) for seed in range(_RESETS)])
    return reward


def _measured_goal_space(env: GymEnv, task: Task, reward: TaskReward) -> GoalSpace:
    met, samples = success_test(env, reward), reward.samples
    groups = fitting_groups(met, samples) if met else None
    centre = region_centre(met, samples) if met and groups else np.zeros(1)
    guess = _goal_space(env.observation_space, task.observation_size, np.vstack([samples, samples + centre]))
    groups = cut_at_keys(groups or guess.groups, dict(task_facts(env).get("goal_keys", ())).values())
    return GoalSpace.parse(guess.model_dump() | {"groups": groups, "centre": centre.tolist() if centre.any() else ()})


def _reward(env: Any, samples: Array, info: Mapping[str, Any], centre: Array | float = 0.0) -> TaskReward:
    space, whole_within = env.observation_space["desired_goal"], None
    if np.dtype(space.dtype).kind in "biu" and (samples == samples.round()).all():
        low, high = declared_bounds(space)
        whole_within = np.minimum(low, samples.min(0)), np.maximum(high, samples.max(0))
    try:
        return TaskReward(env.get_wrapper_attr("compute_reward"), samples, info, whole_within, centre)
    except (ValueError, IndexError) as error:
        for wrapper in takewhile(lambda wrapper: not hasattr(wrapper, "compute_reward"), wrappers(env)):
            inner: Any = wrapper.env.observation_space
            if has_goals(inner) and inner["desired_goal"] != space:
                raise UserError(
                    f"The wrapper {type(wrapper).__name__} changes the goals, to shape {samples.shape[1:]}, and "
                    "compute_reward below it cannot judge those. Apply it to 'observation' alone."
                ) from error
        raise


def _goals(raw: Any, space: Any) -> list[Array]:
    if not isinstance(raw, Mapping) or not set(GOAL_KEYS) <= set(raw):
        raise UserError(f"reset() must return (observation, info), the observation a dict of {', '.join(GOAL_KEYS)}.")
    goals = {key: np.array(raw[key], float) for key in ("desired_goal", "achieved_goal")}
    for key, goal in goals.items():
        if goal.shape != space[key].shape:
            raise UserError(f"reset() gives {key} the shape {goal.shape}, but its space has {space[key].shape}.")
        if not np.isfinite(goal).all():
            raise UserError(f"reset() gives NaN or infinity in {key}. Goals must be finite.")
    return list(goals.values())


def _goal_space(observations: Any, observation_size: int, samples: Array) -> GoalSpace:
    """Declared bounds where they are finite, and the padded range of `samples` elsewhere."""
    low, high = samples.min(0), samples.max(0)
    low, high = low - 0.1 * (high - low), high + 0.1 * (high - low)
    if isinstance(declared := observations["desired_goal"], NUMERIC):
        least, most = (np.ravel(bound).astype(float) for bound in declared_bounds(declared))
        usable = (np.abs(least) < 1e30) & (np.abs(most) < 1e30)
        low, high = np.where(usable, least, low), np.where(usable, most, high)
    dims = tuple(range(len(low)))
    return GoalSpace(
        dims=tuple(observation_size + dim for dim in dims),
        low=tuple(low.tolist()),
        high=tuple(high.tolist()),
        groups=(GoalGroup(dims=dims, tolerance=GUESSED_TOLERANCE * float((high - low).max())),),
    )


def _terminates_at_goal(env: GymEnv, space: GoalSpace, goal: Array, info: Mapping[str, Any]) -> bool:
    if not env.has_wrapper_attr("compute_terminated"):
        return False
    inside = space.centred(np.ravel(goal)).reshape(np.shape(goal))
    try:
        return bool(env.get_wrapper_attr("compute_terminated")(inside, goal, info))
    except NotImplementedError:  # GoalEnv's stub
        return False
