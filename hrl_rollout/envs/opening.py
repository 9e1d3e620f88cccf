"""From a user's `make_env` to the environment protocol."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from gymnasium.vector import VectorEnv

from hrl_rollout.core.environment import Environment
from hrl_rollout.core.errors import UserError
from hrl_rollout.envs.multi_agent import MultiAgentPool
from hrl_rollout.envs.pool import EnvPool
from hrl_rollout.envs.vector import VectorPool


class EnvContext(dict[str, Any]):
    """The `env_config`, and which of how many copies is being made."""

    def __init__(self, env_config: Mapping[str, Any], num_envs: int, vector_index: int) -> None:
        super().__init__(env_config)
        self.num_envs = num_envs
        self.vector_index = vector_index


def open_environment(
    make_env: Callable[..., Any] | Environment,
    num_envs: int,
    env_config: Mapping[str, Any] | None = None,
    validate_env: Callable[[Any, EnvContext], None] | None = None,
) -> Environment:
    """Call `make_env` once per slot, or just once if it returns a vector environment.

    It is given an `EnvContext` if there is an `env_config` or it requires an argument.
    """
    if isinstance(make_env, Environment):
        return make_env
    parameters = inspect.signature(make_env).parameters.values()
    if env_config is not None and not parameters:
        raise UserError("env_config is passed to make_env, which takes no argument. Give it one.")
    wants_context = env_config is not None or any(
        each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters
    )

    def make(index: int) -> Any:
        context = EnvContext(env_config or {}, num_envs, index)
        env = make_env(context) if wants_context else make_env()
        if validate_env:
            validate_env(env, context)
        return env

    first = make(0)
    if isinstance(first, VectorEnv):
        return VectorPool(first)
    envs = [first, *map(make, range(1, num_envs))]
    return MultiAgentPool(envs) if hasattr(first, "possible_agents") else EnvPool(envs)
