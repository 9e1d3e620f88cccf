"""The failures and findings that are told in a sentence, without a traceback."""

import difflib
import logging
from collections.abc import Iterable

log = logging.getLogger("hrl_rollout")


class UserError(ValueError):
    """The user's mistake. The message names the cause and the fix."""


class RunError(RuntimeError):
    """A run cannot go on, for a reason that the message states in full."""


def warn(text: str) -> None:
    """Tell of a finding that does not stop the run, in one line on standard error."""
    log.warning("Warning: %s", " ".join(text.split()))


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or all of them."""
    names = sorted(known)
    if nearest := difflib.get_close_matches(name, names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "Remove it."


def missing_extra(feature: str, extra: str) -> UserError:
    return UserError(f"{feature} needs the '{extra}' extra. In the project's folder, run: pip install '.[{extra}]'")
