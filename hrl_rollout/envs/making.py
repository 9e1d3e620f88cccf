"""Making Gymnasium environments by id, quietly."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.imports import import_module
from hrl_rollout.envs import ogbench
from hrl_rollout.envs.newer_mujoco import mend_robotics, naming_newer_mujoco

GymEnv = gymnasium.Env[Any, Any]

_ROBOT_FAMILIES = ("gymnasium_robotics.envs.fetch.", "gymnasium_robotics.envs.shadow_dexterous_hand.")
_NOISY = ("gymnasium_robotics", "ogbench", "highway_env", "minigrid")  # when they are imported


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
    if module == "ogbench":
        name, implied = ogbench.environment_of(name)
    if name not in gymnasium.registry:
        register_robotics()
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
    if type(env.unwrapped).__module__.startswith(_ROBOT_FAMILIES):
        from hrl_rollout.envs.shortcuts import install_shortcuts  # loads MuJoCo, which other tasks do without

        install_shortcuts(env.unwrapped)
    if type(env.unwrapped).__module__.startswith(("ogbench.locomaze.maze", "ogbench.manipspace.")):
        return ogbench.Repeatable(env)
    return env
