"""Classes and functions that a config names, but that live only in the running script or notebook."""

import re
import sys
from collections.abc import Mapping
from typing import Any

import gymnasium

from hrl_rollout.config.models import Config
from hrl_rollout.config.pinned import Pinned
from hrl_rollout.config.yaml_text import texts
from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.core.fingerprint import Fingerprints
from hrl_rollout.core.imports import SCRIPT


def by_name(value: Any, key: str = "") -> Any:
    """Settings with each class or function replaced by a `module:name` that finds it."""
    if isinstance(value, Mapping):
        return {name: by_name(each, f"{key}.{name}".lstrip(".")) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [by_name(each, f"{key}.{index}") for index, each in enumerate(value)]
    if isinstance(value, gymnasium.Env):
        raise UserError(
            f"{key} is one environment, and a run needs several. Give its class or a function as env.factory."
        )
    if key == "env.factory" and isinstance(value, str) and value.startswith(f"{SCRIPT}:"):
        named = getattr(sys.modules[SCRIPT], value.partition(":")[2], value)
        value = value if isinstance(named, Pinned) else named
    if not callable(value):
        return value
    if key.startswith("env.kwargs."):
        raise UserError(f"{key} is code, which a config cannot hold. Pass it inside a function given as env.factory.")
    module, name = getattr(value, "__module__", ""), getattr(value, "__name__", "function")
    is_found = getattr(sys.modules.get(module), name, None) is value  # unlike a lambda, a partial or a local
    if not is_found or (module == SCRIPT and key == "env.factory"):  # a loop may define it again
        # The same code over the same values gets the same name, so that a report groups the seeds of a loop.
        module, name = SCRIPT, f"_{re.sub(r'[^0-9A-Za-z_]', '', name)}_{Fingerprints()(value)[:8]}"
        setattr(sys.modules[SCRIPT], name, Pinned(value) if key == "env.factory" else value)
    return f"{module}:{name}"


def warn_if_tied_to_script(config: Config) -> None:
    names = [text for _, text in texts(config.model_dump()) if text.startswith(f"{SCRIPT}:")]
    names = [re.sub(r":_(\w+)_[0-9a-f]{8}$", r":\1", name) for name in names]  # as the script spells them
    if spec := gymnasium.registry.get(config.env.id or ""):
        entry = spec.entry_point
        home = entry.partition(":")[0] if isinstance(entry, str) else getattr(entry, "__module__", "")
        names += [spec.id] if home == SCRIPT else []
    if names:
        warn(
            f"This run uses {', '.join(dict.fromkeys(names))}, defined in this script or notebook, so another process "
            "cannot evaluate, resume or always load it. For that, move the code to a module before you train."
        )
