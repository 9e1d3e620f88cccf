"""Training as it is shown: live in a terminal or a notebook's cell, and in plain lines elsewhere."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.padding import Padding
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from hrl_rollout.config.models import Config
from hrl_rollout.core.environment import SPENT
from hrl_rollout.core.types import level_suffix
from hrl_rollout.parallel.launcher import launched
from hrl_rollout.parallel.world import world

_REDRAW_S = 0.5
_COLUMNS = (
    ("test\nsuccess", "test", "success_rate", ".0%"),
    ("train\nsuccess", "train", "success_rate", ".0%"),
    ("subgoals\ngiven", "train", "subgoals_given", ".1f"),
    ("subgoals\nachieved", "train", "subgoals_achieved", ".1f"),
    ("mean Q", "train", "mean_Q", ".2f"),
    ("Q loss", "train", "q_loss", ".3g"),
)


class View:
    """Of several ranks, all but the first are `quiet`."""

    _cell: Any = None  # a notebook's output
    _drawn_at = 0.0

    def __init__(self, config: Config, progress: int, quiet: bool = False) -> None:
        self._quiet = quiet or world().rank > 0
        self._offline = config.dataset.updates
        self._budgets = {f"test/{SPENT}{key}": budget for key, budget in config.budgets.items()}
        self._policies = [level.policy for level in config.levels] or ["all agents"]
        # Open MPI gives its ranks a terminal even when their output goes to a log.
        self._console = Console(force_terminal=False if launched() else None)
        self._live = not self._quiet and (self._console.is_terminal or self._console.is_jupyter)
        self._metrics: dict[str, float] = {}
        self._progress = Progress(
            BarColumn(bar_width=20),
            TextColumn("{task.completed:,.0f}/{task.total:,.0f} {task.description}"),
            TimeElapsedColumn(),
            TextColumn("at most"),
            TimeRemainingColumn(),
            TextColumn("left"),
            speed_estimate_period=300,
        )
        budgets = {"updates": self._offline, "steps": config.total_steps}
        self._bars = {
            unit: self._progress.add_task(unit, total=budgets[unit], completed=spent, visible=budgets[unit] > 0)
            for unit, spent in self._parts(progress).items()
        }

    @contextmanager
    def shown(self) -> Iterator[None]:
        if not self._live:
            yield
        elif self._console.is_jupyter:
            from IPython.display import display

            self._cell = display(self._picture(), display_id=True)
            try:
                yield
            finally:
                self._cell.update(self._picture())
        else:
            with Live(console=self._console, get_renderable=self._picture, refresh_per_second=1 / _REDRAW_S):
                yield

    def say(self, line: str) -> None:
        if not self._quiet:
            print(line, flush=True)

    def advance(self, progress: int) -> None:
        for unit, spent in self._parts(progress).items():
            self._progress.update(self._bars[unit], completed=spent)
        if self._cell and time.monotonic() - self._drawn_at > _REDRAW_S:
            self._drawn_at = time.monotonic()
            self._cell.update(self._picture())

    def spent(self, progress: int) -> str:
        unit = "updates" if self._offline and progress <= self._offline else "steps"
        return f"{self._parts(progress)[unit]:,} {unit}"

    def add_row(self, row: Mapping[str, float]) -> None:
        self._metrics |= row
        if not self._live:
            progress = int(row["env_steps"] + row.get("offline_updates", 0))
            parts = [f"{self.spent(progress):>15}", f"{row['wall_s']:5.0f} s"]
            for name in (
                "test/success_rate",
                *self._budgets,
                "train/success_rate",
                "train_1/success_rate",
                "train/return",
            ):
                parts += [f"{name} {row[name]:.2f}"] if name in row else []
            self.say("  ".join(parts))

    def _parts(self, progress: int) -> dict[str, int]:
        """Progress counts the updates from a dataset alone, and then simulator steps."""
        return {"updates": min(progress, self._offline), "steps": max(progress - self._offline, 0)}

    def _picture(self) -> Padding:
        table = Table("level", box=box.SIMPLE_HEAD)
        for title, *_ in _COLUMNS:
            table.add_column(title, justify="right")
        for h_level, policy in enumerate(self._policies):
            suffix = level_suffix(h_level)
            values = [(self._metrics.get(f"{phase}{suffix}/{name}"), style) for _, phase, name, style in _COLUMNS]
            table.add_row(Text(f"{h_level} {policy}"), *("" if v is None else format(v, style) for v, style in values))
        known = {name: budget for name, budget in self._budgets.items() if name in self._metrics}
        spent = [Text(f"{name} {self._metrics[name]:.3g}, of a budget of {budget:g}") for name, budget in known.items()]
        return Padding(Group(table, *spent, self._progress))  # a Group alone has no HTML
