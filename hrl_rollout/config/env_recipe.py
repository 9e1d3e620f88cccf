"""An environment's settings, with what a new process would not know of the program that uses them."""

import sys
import traceback
from typing import Any

import gymnasium

from hrl_rollout.config.env_settings import EnvSettings
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.runtime.imports import SCRIPT, find, import_module
from hrl_rollout.envs.families.making import register_robotics


class EnvRecipe:
    """Call it for an instance. With cloudpickle, it carries along a class or function from a script or notebook."""

    def __init__(self, settings: EnvSettings) -> None:
        self._settings = settings
        self._module, _, self._name = str(settings.id or settings.factory).rpartition(":")
        self._spec = gymnasium.registry.get(self._name) if settings.id else None
        code = [self._spec.entry_point if self._spec else settings.factory, *(each.name for each in settings.wrappers)]
        places = [str(each).partition(":") for each in code]
        self._from_script = {name: find(f"{home}:{name}", "function") for home, _, name in places if home == SCRIPT}
        self._modules = {self._module, *(home for home, _, _ in places[1:])}

    def require_importable(self) -> None:
        stack = traceback.walk_stack(None)
        running = {frame.f_globals.get("__name__") for frame, _ in stack if frame.f_code.co_name == "<module>"}
        if training := self._modules & running - {SCRIPT}:
            raise UserError(f"Importing {training.pop()} starts training.")

    def __call__(self) -> Any:
        vars(sys.modules[SCRIPT]).update(self._from_script)
        if self._spec:
            if str(self._spec.entry_point).startswith("gymnasium_robotics."):
                register_robotics()  # before the script's entry, which may replace one of these
            if self._module:
                import_module(self._module)  # likewise
            gymnasium.registry[self._name] = self._spec
        return self._settings.make()
