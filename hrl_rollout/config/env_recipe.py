"""An environment's settings, with what a new process would not know of the program that uses them."""

import sys
import traceback
from dataclasses import replace
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator

from hrl_rollout.config.env_settings import EnvSettings
from hrl_rollout.core.errors import UserError
from hrl_rollout.envs.making import register_robotics

_SCRIPT = "__main__"
_KNOWN_PACKAGES = ("gymnasium.", "gymnasium_robotics.", "hrl_rollout.")


class EnvRecipe:
    """Call it for an instance. With cloudpickle, it carries along a class or function from a script or notebook."""

    def __init__(self, settings: EnvSettings) -> None:
        self._settings = settings
        self._module, _, self._name = str(settings.id or settings.factory).rpartition(":")
        self._factory = self._spec = None
        if settings.factory and self._module == _SCRIPT:
            self._factory = getattr(sys.modules[_SCRIPT], self._name)
        elif self._module in ("", _SCRIPT) and (spec := gymnasium.registry.get(self._name)):
            entry: Any = spec.entry_point
            in_script = isinstance(entry, str) and entry.startswith(f"{_SCRIPT}:")
            entry = load_env_creator(entry) if in_script else entry
            self._spec = replace(spec, entry_point=entry)

    @property
    def from_script(self) -> bool:
        """Whether the program itself has defined or registered the environment, and so may hold on to it."""
        if self._module:
            return self._module == _SCRIPT
        return not (self._spec and str(self._spec.entry_point).startswith(_KNOWN_PACKAGES))

    def require_importable(self) -> None:
        stack = traceback.walk_stack(None)
        running = {frame.f_globals.get("__name__") for frame, _ in stack if frame.f_code.co_name == "<module>"}
        if self._module in running - {_SCRIPT}:
            raise UserError(f"Importing {self._module} starts training.")

    def __call__(self) -> Any:
        if self._factory:
            setattr(sys.modules[_SCRIPT], self._name, self._factory)
        if self._spec:
            if str(self._spec.entry_point).startswith("gymnasium_robotics."):
                register_robotics()  # before the script's entry, which may replace one of these
            gymnasium.registry[self._name] = self._spec
        return self._settings.make()
