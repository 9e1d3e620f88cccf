"""Training as a notebook shows it."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich.console import Group
from rich.padding import Padding

from hrl_rollout.cli.view import View

_REDRAW_S = 0.5


class NotebookView(View):
    """The terminal's table and bar, redrawn in place in the cell's output."""

    _output: Any = None
    _drawn_at = 0.0

    @contextmanager
    def shown(self) -> Iterator[None]:
        from IPython.display import DisplayHandle

        self._output = DisplayHandle()
        self._output.display(self._picture())
        try:
            yield
        finally:
            self._output.update(self._picture())

    def advance(self, progress: int) -> None:
        super().advance(progress)
        if self._output and time.monotonic() - self._drawn_at > _REDRAW_S:
            self._drawn_at = time.monotonic()
            self._output.update(self._picture())

    def add_row(self, row: Mapping[str, float]) -> None:
        self._metrics |= row

    def _picture(self) -> Padding:
        return Padding(Group(self._table(), self._progress))  # a Group alone has no HTML
