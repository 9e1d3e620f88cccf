"""What of the user's code runs in this process alone: in a script or notebook, or named by a config."""

import re
import sys

import gymnasium

from hrl_rollout.config.models import Config
from hrl_rollout.config.yaml_text import texts
from hrl_rollout.core.errors import warn
from hrl_rollout.core.runtime.fingerprint import SCRIPT


def is_command() -> bool:
    """Whether the program is `hrl-rollout` itself, whose script holds nothing but what an installer writes."""
    script = vars(sys.modules[SCRIPT])
    others = {name for name in script if not name.startswith("__")} - {"main", "re", "sys"}
    return getattr(script.get("main"), "__module__", "") == "hrl_rollout.cli.main" and not others


def has_company(config: Config) -> bool:
    """Whether code of the user's runs here that another process would not run: a script, or what a config names."""
    return not is_command() or any(":" in text for _, text in texts(config.model_dump(exclude={"env", "dataset"})))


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
