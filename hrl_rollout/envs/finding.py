"""One thing that the checker has found."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    grade: Literal["ok", "note", "problem"]
    """Training copes with a note. A problem makes it fail, or learn the wrong thing, or not repeat."""
    text: str
