"""One thing that the checker has found."""

from typing import Literal, NamedTuple

GO_ON = "To train all the same, set env.checks=warn."

Use = Literal["learning", "replay", "hindsight"]
"""What a run may do with an environment. Replay takes its rewards from `compute_reward`, with hindsight or without."""


class Finding(NamedTuple):
    grade: Literal["ok", "note", "problem"]
    """Training copes with a note. A problem makes it fail, or learn the wrong thing, or not repeat."""
    text: str
    spoils: Use | None = None
    """A run that does this would learn another task than the one that was written."""
