"""Telling a ragged observation from a Tuple, whose parts may differ in length."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import numpy as np

from hrl_rollout.config.models import Config
from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.core.task import Task
from hrl_rollout.envs.contract.calls import leaves


def part_ends(config: Config, task: Task) -> list[int] | None:
    """Where each array of the environment's observation ends, once it is flat. None if that cannot be known."""
    if config.env.spaces:
        return [task.observation_size]
    try:
        env = config.env.as_trained(task).make()
    except UserError as error:
        warn(f"Only the total size of observations is checked, since their environment cannot be made. {error}")
        return None
    try:
        space = env.single_observation_space if hasattr(env, "single_observation_space") else env.observation_space
        return list(accumulate(_sizes((space["observation"] if task.goal_space.size else space).sample())))
    finally:
        env.close()


def has_unlike_parts(raw: Any) -> bool:
    return isinstance(raw, tuple) or (isinstance(raw, Mapping) and any(map(has_unlike_parts, raw.values())))


def fits(raw: Any, ends: list[int] | None) -> bool:
    """Neighbouring parts of one shape arrive as one array, so some ends may be passed over."""
    sizes = _sizes(raw)
    return ends is None or (all(sizes) and set(accumulate(sizes)) <= set(ends))


def _sizes(raw: Any) -> list[int]:
    return [np.size(leaf) for leaf in leaves(raw) if not isinstance(leaf, str)]
