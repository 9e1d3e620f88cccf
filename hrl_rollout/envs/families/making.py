"""Making Gymnasium environments by id, quietly."""

import contextlib
import importlib.util
import io
import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.runtime.imports import import_module
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.families import ogbench
from hrl_rollout.envs.families.physics_version import mend_robotics, naming_newer_mujoco

_ROBOT_FAMILIES = [
    f"gymnasium_robotics.envs.{name}" for name in ("fetch.", "shadow_dexterous_hand.", "maze.point_maze")
]
_NOISY = ("gymnasium_robotics", "ogbench", "highway_env", "minigrid")  # when they are imported
_FAMILIES = {"parking-": "highway_env", "MiniGrid-|BabyAI-": "minigrid", ogbench.NAMES: "ogbench"}


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    with contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings(action="ignore"):
        yield


@naming_newer_mujoco()
def register_robotics() -> None:
    """Register Gymnasium-Robotics' environments, without the notice that it prints."""
    with _quiet():
        import gymnasium_robotics  # noqa: F401
    mend_robotics()


@naming_newer_mujoco()
def make_env(env_id: str, kwargs: Mapping[str, Any] | None = None) -> GymEnv:
    """`gymnasium.make`, where `module:Id` may name a module in the working directory."""
    module, _, name = env_id.rpartition(":")
    if module:
        with _quiet() if module.startswith(_NOISY) else contextlib.nullcontext():
            import_module(module)
    implied: dict[str, Any] = {}
    if module == "ogbench" or (not module and name not in gymnasium.registry and re.match(ogbench.NAMES, name)):
        name, implied = ogbench.environment_of(name)
    if name not in gymnasium.registry:
        _register_family(name)
    mend_robotics()  # the caller may have imported it
    try:
        with warnings.catch_warnings(action="ignore"):
            env = gymnasium.make(name, **{"disable_env_checker": True, **implied, **(kwargs or {})})
    except gymnasium.error.Error as error:
        raise UserError(f"Cannot make the environment '{env_id}': {error} Name your own as env.id=module:Id.") from None
    except (TypeError, ValueError) as error:
        if not kwargs:
            raise
        cause = str(error).partition(" was raised from")[0]
        raise UserError(f"'{env_id}' does not accept these env.kwargs: {cause}") from None
    if leftover := getattr(env.unwrapped, "tmp_xml_file_path", None):  # every maze leaves one behind
        Path(leftover).unlink(missing_ok=True)
    if comes_from(env, *_ROBOT_FAMILIES):
        from hrl_rollout.envs.families.shortcuts import install_shortcuts  # loads MuJoCo, which other tasks do without

        install_shortcuts(env.unwrapped)
    if comes_from(env, "ogbench.locomaze.maze", "ogbench.manipspace."):
        return ogbench.Repeatable(env)
    return _PaidSuccess(env) if comes_from(env, "minigrid.") else env


def comes_from(env: GymEnv, *modules: str) -> bool:
    return type(env.unwrapped).__module__.startswith(modules)


def _register_family(name: str) -> None:
    """Import what registers an id that was given without its module, if that is installed."""
    for prefix, module in _FAMILIES.items():
        if re.match(prefix, name) and importlib.util.find_spec(module):
            with _quiet():
                importlib.import_module(module)
    if name not in gymnasium.registry:
        register_robotics()


class _PaidSuccess(gymnasium.Wrapper[Any, Any, Any, Any]):
    """MiniGrid tells of success only by paying as the episode ends."""

    def step(self, action: Any) -> Any:
        raw, reward, terminated, truncated, info = self.env.step(action)
        return raw, reward, terminated, truncated, {"success": terminated and float(reward) > 0, **info}
