"""Classes and functions that a config names, but that live only in the running script or notebook."""

import hashlib
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import cloudpickle
import gymnasium

from hrl_rollout.config.models import Config
from hrl_rollout.core.errors import UserError, warn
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
    if not callable(value):
        return value
    if key.startswith("env.kwargs."):
        raise UserError(f"{key} is code, which a config cannot hold. Pass it inside a function given as env.factory.")
    module, name = getattr(value, "__module__", ""), getattr(value, "__name__", "function")
    if getattr(sys.modules.get(module), name, None) is not value:  # a lambda, a partial or a local
        module, name = SCRIPT, f"_{re.sub(r'[^0-9A-Za-z_]', '', name)}_{_fingerprint(value)}"
        setattr(sys.modules[SCRIPT], name, value)
    return f"{module}:{name}"


def warn_if_tied_to_script(config: Config) -> None:
    names = [text for text in _texts(config.model_dump()) if text.startswith(f"{SCRIPT}:")]
    if spec := gymnasium.registry.get(config.env.id or ""):
        entry = spec.entry_point
        home = entry.partition(":")[0] if isinstance(entry, str) else getattr(entry, "__module__", "")
        names += [spec.id] if home == SCRIPT else []
    if names:
        warn(
            f"This run uses {', '.join(dict.fromkeys(names))}, defined in this script or notebook, so another process "
            "cannot evaluate, resume or always load it. For that, move the code to a module before you train."
        )


def _fingerprint(value: Any) -> str:
    """The same for the same code over the same values, so that a report groups the seeds of a loop."""
    try:
        return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()[:8]
    except Exception:  # it holds a lock, a file or the like
        return f"{id(value):x}"


def _texts(node: Any) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, dict | list | tuple):
        for each in node.values() if isinstance(node, dict) else node:
            yield from _texts(each)
