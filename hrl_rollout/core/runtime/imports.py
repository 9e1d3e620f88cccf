"""Finding the code that a config names."""

import importlib
import os
import re
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from hrl_rollout.core.errors import UserError, suggest, warn
from hrl_rollout.core.runtime.fingerprint import SCRIPT as SCRIPT
from hrl_rollout.core.runtime.fingerprint import Fingerprints


def import_module(name: str) -> ModuleType:
    """Import a module, which may lie in the working directory."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    if not all(part.isidentifier() for part in name.split(".")):
        raise UserError(f"'{name}' is not a module name. Write it as you would after `import`.")
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise UserError(f"Cannot import '{name}': {error}. Install it, or run from the folder that holds it.") from None


def find(name: str, kind: str, built_in: Mapping[str, str] | None = None) -> Any:
    """The object behind a built-in short name, or behind `module:attribute`."""
    built_in = built_in or {}
    module, colon, attribute = built_in.get(name, name).partition(":")
    if not colon:
        hint = f" {suggest(name, built_in)}" if built_in else ""
        raise UserError(f"Unknown {kind} '{name}'.{hint} Name your own as module:name.")
    found = getattr(import_module(module), attribute, None)
    if found is None and module == SCRIPT and (pinned := re.fullmatch(r"_(\w+)_([0-9a-f]{8})", attribute)):
        found = getattr(import_module(module), pinned[1], None)  # the script that trained it, run again
        if found is not None and not Fingerprints()(found).startswith(pinned[2]):
            warn(f"The script's `{pinned[1]}`, or something that it reads, is not as it was when this run was trained.")
    if found is None and module == SCRIPT:
        raise UserError(
            f"'{name}' is not defined in this process. Use it from the script or notebook that defines it, or move it "
            "to a module and name that instead."
        )
    if found is None:
        raise UserError(f"Module '{module}' has no {kind} '{attribute}'. Check the spelling.")
    return found


def find_class(name: str, base: type, built_in: Mapping[str, str] | None = None) -> Any:
    """A subclass of `base`, with its own version of all that `base.must_define` lists."""
    found = find(name, re.sub(r"\B(?=[A-Z])", " ", base.__name__).lower(), built_in)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise UserError(f"'{name}' must be a subclass of hrl_rollout.{base.__name__}.")
    needed = getattr(base, "must_define", ())
    if lacking := [each for each in needed if getattr(found, each, None) is getattr(base, each, None)]:
        raise UserError(f"'{name}' must define {', '.join(lacking)}.")
    return found
