"""Figures of an exact size, with text that reads at that size in print."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from hrl_rollout.analysis.reports.axis_labels import X_AXES
from hrl_rollout.analysis.reports.tables import Row, as_csv
from hrl_rollout.core.errors import UserError, warn

Files = dict[str, bytes]
"""A plot's, by suffix. There are none where there is nothing to plot."""

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a name is a $
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "hrl_rollout",  # the same runs give the same bytes
    "pdf.fonttype": 42,  # TrueType, which publishers ask for
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "lines.linewidth": 1.3,
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.5,
    "legend.borderpad": 0.0,
}
_COLOURS = matplotlib.color_sequences["petroff10"]  # for colour-blind readers too
_MARKERS = "os^DvPX"  # for print in grey
_SIDES = (1.5, 30)  # inches
_LEAST_AXES = 1.1  # inches of height, with their labels


@dataclass(frozen=True)
class Canvas:
    """In inches, legend included. Without a `height`, a figure is as high as its content needs."""

    width: float = 5.4
    height: float | None = None

    def __post_init__(self) -> None:
        for side in (self.width, self.width if self.height is None else self.height):
            if not _SIDES[0] <= side <= _SIDES[1]:
                raise UserError(f"A figure's sides are from {_SIDES[0]} to {_SIDES[1]} inches, and not {side:g}.")

    @property
    def points(self) -> int:
        """The size of text."""
        return 9 if self.width > 4 else 8

    @property
    def line_height(self) -> float:
        return 1.5 * self.points / 72

    def characters(self, inches: float) -> int:
        """How many fit in a line of that length."""
        return max(8, int(inches * 72 / (0.58 * self.points)))

    @contextmanager
    def styled(self) -> Iterator[None]:
        """A notebook's own style, such as tight cropping, would change the size."""
        with matplotlib.rc_context(), warnings.catch_warnings():
            matplotlib.rcdefaults()
            matplotlib.rcParams.update(_STYLE | {"font.size": self.points})
            warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser finds the character in another font
            yield

    def figure(self, against: str, wanted: float, least: float) -> tuple[Figure, Axes]:
        """`wanted` is the height that suits the content, and `least` the one below which it cannot be read."""
        if self.height and self.height < least:
            warn(f"Some figures are higher than {self.height:g} inches, to fit their labels. Shorten those.")
        figure = Figure((self.width, max(self.height or wanted, least)), layout="constrained")
        axes = figure.add_subplot(xlabel=X_AXES[against])
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], min_n_ticks=3))
        if against != "wall_s":
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        return figure, axes

    def with_legend(self, against: str, y_label: str, keys: Sequence[tuple[str, Artist]]) -> tuple[Figure, Axes]:
        room, handle = self.characters(self.width), 6
        labels = [textwrap.fill(label, room - handle) for label, _ in keys]
        rows = math.ceil(len(labels) / max(1, room // (max(map(len, labels)) + handle)))
        legend = self.line_height * (rows + sum(label.count("\n") for label in labels))
        figure, axes = self.figure(against, min(0.62 * self.width, 3) + legend, _LEAST_AXES + legend)
        axes.set_ylabel(textwrap.fill(y_label, self.characters(figure.get_figheight() - legend - 0.3)))
        figure.legend([key for _, key in keys], labels, loc="outside lower center", ncols=math.ceil(len(keys) / rows))
        return figure, axes


def look(index: int) -> dict[str, Any]:
    """A group keeps its colour and marker in every plot."""
    return {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def as_files(figure: Figure, rows: Sequence[Row]) -> Files:
    """The figure, and the numbers that it shows."""
    svg, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    figure.set_layout_engine("none")  # laying out takes half the time, and holds for the next format
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {"svg": svg.getvalue(), "pdf": pdf.getvalue(), "csv": as_csv(rows)}
