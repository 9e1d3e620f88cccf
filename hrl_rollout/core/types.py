"""Names for the array and state types that recur everywhere."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

State = dict[str, Any]
"""What an object needs to be restored: nested dicts and lists of arrays and JSON values."""

DEFAULT_POLICY = "default_policy"
DEFAULT_AGENT = "agent0"


def level_suffix(h_level: int) -> str:
    """What follows `train` or `test` in the names of a level's metrics."""
    return f"_{h_level}" if h_level else ""
