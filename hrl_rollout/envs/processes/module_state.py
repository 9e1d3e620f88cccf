"""The state of an environment's modules, by which a run knows whether another process has the same."""

import sys
from collections.abc import Iterable, Iterator
from types import FunctionType, ModuleType
from typing import Any

import gymnasium

from hrl_rollout.core.runtime.fingerprint import Fingerprints, attributes, is_own
from hrl_rollout.core.runtime.imports import SCRIPT

_TASKS = "hrl_rollout.tasks."
_REGISTRY = "gymnasium.registry"

ModuleStates = dict[str, dict[str, str]]
"""By module, the digest of each global and class attribute. Gymnasium's registry counts as a module."""


def loaded_modules() -> set[str]:
    """Those that make up an environment: all but Python's own, NumPy, the script, and this package beyond its tasks."""
    apart = {*sys.stdlib_module_names, "numpy", SCRIPT, "__mp_main__", "hrl_rollout"}
    files = [name for name, module in list(sys.modules.items()) if "__file__" in getattr(module, "__dict__", ())]
    return {name for name in files if name.split(".")[0] not in apart or name.startswith(_TASKS)} | {_REGISTRY}


def states(modules: Iterable[str], package: str) -> ModuleStates:
    """`package` is the one that the environment's class comes from."""
    return {module: _state(module, package) for module in modules}


def first_difference(theirs: ModuleStates, package: str) -> str | None:
    """The name of something that this process has otherwise. What it has not imported, it cannot have changed."""
    for module, ours in states(sorted(theirs.keys() & {*sys.modules, _REGISTRY}), package).items():
        unlike = {name for name, _ in ours.items() ^ theirs[module].items()}
        if unlike := unlike if _counts_whole(module, package) else unlike & ours.keys() & theirs[module].keys():
            return f"{module}.{min(unlike)}"
    return None


def _counts_whole(module: str, package: str) -> bool:
    """Of other libraries, only public numbers, texts and functions count. The rest is their caches and handles."""
    return is_own(module) or (module.split(".")[0] == package and module != _REGISTRY)


def _state(module: str, package: str) -> dict[str, str]:
    if module == _REGISTRY:
        return {name: Fingerprints()(spec) for name, spec in gymnasium.registry.items() if _in_use(spec.entry_point)}
    digest, whole = Fingerprints(gymnasium.registry, vars(sys.modules[module])), _counts_whole(module, package)
    return {
        name: digest(value)
        for name, value in _variables(module)
        if whole or (isinstance(value, int | float | str | FunctionType) and "._" not in f".{module}.{name}")
    }


def _in_use(entry: Any) -> bool:
    return (
        entry.partition(":")[0] in sys.modules if isinstance(entry, str) else is_own(getattr(entry, "__module__", ""))
    )


def _variables(module: str) -> Iterator[tuple[str, Any]]:
    for name, value in attributes(sys.modules[module]).items():
        if not isinstance(value, ModuleType):
            yield name, value
        if isinstance(value, type) and value.__module__ == module:
            yield from ((f"{name}.{inner}", each) for inner, each in attributes(value).items())
