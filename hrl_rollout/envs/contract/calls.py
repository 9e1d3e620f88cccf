"""Calls into a user's environment. What comes back is copied, and of the plain types that Gymnasium promises."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from hrl_rollout.core.errors import RunError, UserError

GymEnv = gymnasium.Env[Any, Any]

_OLD_API = "as in the old Gym API. Gymnasium's"
_SIX_VALUES = (
    "step() returns more than Gymnasium's five values, where a wrapper or a vector environment allows no more. If the "
    "third is a cost, move it to info['cost'], as Safety-Gymnasium's wrapper SafetyGymnasium2Gymnasium does."
)


class Outcome(NamedTuple):
    """What came of an action, in the order of Gymnasium's `step`."""

    observation: Any
    reward: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated


def reset(env: Any, seed: int) -> Any:
    """The first observation of an episode."""
    try:
        result = env.reset(seed=seed)
    except TypeError as error:
        if "reset() got an unexpected keyword" not in str(error):
            raise
        raise UserError(
            f"reset() takes no seed or options, {_OLD_API} is reset(self, *, seed=None, options=None)."
        ) from None
    if not (isinstance(result, tuple | list) and len(result) == 2):
        raise UserError(f"reset() returns no info, {_OLD_API} reset() must return (observation, info).")
    return copied(result[0])


def step(env: GymEnv, action: Any) -> Outcome:
    observation, reward, terminated, truncated, info = five_values(env, action)
    if not isinstance(info, (dict, Mapping)):
        raise UserError(f"step() must give a dict as its info, if only an empty one, not {info!r:.80}.")
    return Outcome(copied(observation), as_reward(reward), bool(terminated), bool(truncated), copied(info))


def five_values(env: Any, action: Any) -> tuple[Any, Any, Any, Any, Any]:
    """What `step` returns, be it a plain, a vector or a PettingZoo environment's.

    Safety-Gymnasium's has a cost after the reward, which becomes `info["cost"]`.
    """
    try:
        values = tuple(env.step(action))
        if len(values) == 6 and np.ndim(values[2]) == 0:
            values = (*values[:2], *values[3:5], {**values[5], "cost": values[2]})
        observation, reward, terminated, truncated, info = values
    except ValueError as error:  # here, or in a wrapper
        if "too many values to unpack (expected 5" in str(error):
            raise UserError(_SIX_VALUES) from error
        if "expected 5, got 4" not in str(error):
            raise
        raise UserError(
            f"step() returns four values, {_OLD_API} has five: observation, reward, terminated, truncated, info."
        ) from None
    return observation, reward, terminated, truncated, info


def close(env: Any) -> None:
    with suppress(SystemExit):  # as programs with a window do
        env.close()


def as_reward(reward: Any) -> float:
    if isinstance(reward, float):
        return reward
    if reward is None or np.size(reward) != 1:
        raise UserError(f"step() must give one number as the reward, not {reward!r:.80}.")
    return float(np.asarray(reward).item())


def copied(value: Any) -> Any:
    """A simulator may write into its arrays again, and several may share them."""
    if isinstance(value, dict):
        return {key: part.copy() if type(part) is np.ndarray else copied(part) for key, part in value.items()}
    if isinstance(value, np.ndarray):
        return value.copy()
    return type(value)(map(copied, value)) if type(value) in (tuple, list) else value


def leaves(raw: Any) -> list[Any]:
    """The arrays in a nested observation, or the simple spaces in a nested space."""
    if isinstance(raw, Mapping):
        return [leaf for key in sorted(raw) for leaf in leaves(raw[key])]
    if isinstance(raw := getattr(raw, "spaces", raw), tuple):
        return [leaf for part in raw for leaf in leaves(part)]
    return [raw]


def equal_arrays(one: Any, other: Any) -> bool:
    """Several times as quick as `np.array_equal`, for what is compared at every step."""
    return np.asarray(one).tobytes() == np.asarray(other).tobytes()


def same(one: Any, other: Any) -> bool:
    return all(np.array_equal(a, b) for a, b in zip(leaves(one), leaves(other), strict=True))


@contextmanager
def no_exit() -> Iterator[None]:
    """An environment that exits would otherwise end the run as if all were well."""
    try:
        yield
    except SystemExit as error:
        raise RunError(f"The environment called sys.exit({error.code!r}).") from error
