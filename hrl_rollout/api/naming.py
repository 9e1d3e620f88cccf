"""Names for the classes and functions that a script gives in place of a `module:name`."""

import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium

from hrl_rollout.api.pinned import Pinned
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.runtime.fingerprint import SCRIPT, Fingerprints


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
    if key == "env.factory":
        return _factory_name(value)
    if not callable(value):
        return value
    if key.startswith("env.kwargs."):
        raise UserError(f"{key} is code, which a config cannot hold. Pass it inside a function given as env.factory.")
    return _own_name(value) or _kept_in_script(value, value)


def _factory_name(given: Any) -> Any:
    """One of the script's is pinned, even if it has a name, since a loop may define it again."""
    module, _, name = str(given).partition(":")
    factory = getattr(sys.modules[SCRIPT], name, None) if module == SCRIPT else given
    if not callable(factory) or isinstance(factory, Pinned):
        return given
    if (own := _own_name(factory)) and factory.__module__ != SCRIPT:
        return own
    return _kept_in_script(factory, Pinned(factory))


def _own_name(code: Callable[..., Any]) -> str | None:
    """None for a lambda, a partial or a local."""
    module, name = getattr(code, "__module__", ""), getattr(code, "__name__", "")
    return f"{module}:{name}" if getattr(sys.modules.get(module), name, None) is code else None


def _kept_in_script(code: Callable[..., Any], kept: Callable[..., Any]) -> str:
    """The same code over the same values gets the same name, so that a report groups the seeds of a loop."""
    word = re.sub(r"[^0-9A-Za-z_]", "", getattr(code, "__name__", "function"))
    name = f"_{word}_{Fingerprints()(code)[:8]}"
    setattr(sys.modules[SCRIPT], name, kept)
    return f"{SCRIPT}:{name}"
