"""Run folders read as plain tables. Nothing that a config names is imported."""

import csv
import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hrl_rollout.config.yaml_text import read_yaml
from hrl_rollout.core.environment import SPENT
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.types import Array, State
from hrl_rollout.runs import upgrade
from hrl_rollout.runs.edits import fixed_settings
from hrl_rollout.runs.folder import kept_warnings
from hrl_rollout.runs.spending import spending

SUCCESS = "test/success_rate"
CASE_FILE = "sweep.json"
SCORE_FILE = "evaluation.json"
SCORE_EPISODES = 100


@dataclass(frozen=True)
class Run:
    path: Path
    config: dict[str, Any]
    columns: dict[str, Array]
    """`progress.csv`, with NaN for empty cells."""
    ranks: int = 1
    case: str | None = None
    """The name that a sweep gave these settings."""
    warnings: tuple[str, ...] = ()
    untrained: dict[str, float] = field(default_factory=dict)
    """The test before any training, which has no row."""

    def series(self, name: str, against: str = "env_steps") -> tuple[Array, Array]:
        """(x, y) of the rows that have both, after the untrained policy's at 0."""
        if name not in self.columns or against not in self.columns:
            return np.zeros(0), np.zeros(0)
        x, y = self.columns[against], self.columns[name]
        if name in self.untrained:
            x, y = np.append(0, x), np.append(self.untrained[name], y)
        known = np.isfinite(x) & np.isfinite(y)
        return x[known], y[known]

    def last(self, name: str) -> float:
        """NaN if it was never logged."""
        values = self.columns.get(name, np.zeros(0))
        values = values[np.isfinite(values)]
        return float(values[-1]) if len(values) else math.nan

    @property
    def seed(self) -> Any:
        return self.config.get("seed", 0)

    @property
    def solved(self) -> bool:
        """It ended at `stop_at_success`."""
        threshold = self.config.get("stop_at_success")
        succeeds = (
            isinstance(threshold, int | float) and self.last(SUCCESS) >= threshold - 1e-6
        )  # cells have six digits
        return succeeds and all(each["within"] for each in self.spending.values())

    @property
    def ended_early(self) -> bool:
        """It was solved, or `patience` ran out at its last row."""
        return self.solved or 1 in self.columns.get("levelled_off", np.zeros(0))[-1:]

    @property
    def spending(self) -> dict[str, State]:
        """Of the last test, for each budget."""
        budgets = self.config.get("budgets") or {}
        return spending(budgets, {name: self.last(name) for name in (f"test/{SPENT}{key}" for key in budgets)})

    @property
    def finished(self) -> bool:
        steps, dataset = self.config.get("total_steps"), self.config.get("dataset")
        updates = dataset.get("updates", 0) if isinstance(dataset, dict) else 0
        return self.ended_early or (isinstance(steps, int | float) and self.progress >= steps + updates)

    @property
    def progress(self) -> float:
        """Updates from a dataset alone, and then simulator steps."""
        return self.last("env_steps") + float(np.nan_to_num(self.last("offline_updates")))

    @property
    def axis(self) -> str:
        """The column that says how far it has come."""
        return "updates" if self.last("env_steps") == 0 and self.last("updates") > 0 else "env_steps"

    @property
    def score(self) -> float:
        """The success rate that a sweep measured. NaN if there is none, or the run has trained since."""
        scores = _read_json(self.path / SCORE_FILE)
        scored_at = scores.get("progress", scores.get("env_steps"))
        return float(scores["success_rate"]) if scored_at == self.progress else math.nan


def is_run(path: Path) -> bool:
    return (path / "config.yaml").is_file() and any((path / name).is_file() for name in ("meta.json", "progress.csv"))


def find_runs(folders: Iterable[Path]) -> list[Run]:
    """Every run in or under these folders, once each."""
    found: dict[Path, Path] = {}
    for folder in folders:
        paths = [config.parent for config in sorted(folder.rglob("config.yaml")) if is_run(config.parent)]
        if not paths:
            raise UserError(f"There is no run in or under {folder}. Give folders that `train` or `sweep` wrote to.")
        found |= {path.resolve(): path for path in paths}
    return [read_run(path) for path in found.values()]


def read_run(path: Path) -> Run:
    meta, case = _read_json(path / "meta.json"), _read_json(path / CASE_FILE).get("case")
    trained = fixed_settings(meta.get("config") or {})  # despite edits
    config = upgrade.settings(read_yaml(path / "config.yaml") | trained, meta)
    columns = _read_columns(path / "progress.csv")
    return Run(path, config, columns, meta.get("ranks", 1), case, tuple(kept_warnings(meta)), _untrained(meta))


def _untrained(meta: dict[str, Any]) -> dict[str, float]:
    return {name: value for name, value in (meta.get("untrained") or {}).items() if isinstance(value, int | float)}


def _read_columns(path: Path) -> dict[str, Array]:
    if not path.exists():
        return {}
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            header, *rows = [row for row in csv.reader(file) if row] or [["env_steps"]]
        if "env_steps" not in header:
            raise ValueError("its first line has no column env_steps")
        if rows and len(rows[-1]) < len(header):  # still being written, or cut off by a crash
            rows.pop()
        if any(len(row) != len(header) for row in rows):
            raise ValueError("its rows differ in length")
        table = np.array([[float(cell or "nan") for cell in row] for row in rows]).reshape(-1, len(header))
    except (OSError, ValueError, csv.Error) as error:
        raise UserError(f"Cannot read {path}: {error}. Restore it from a copy, or leave that run out.") from None
    table = table[table[:, header.index("env_steps")].argsort(kind="stable")]  # a spreadsheet may have sorted it
    return dict(zip(header, table.T, strict=True))


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"Cannot read {path}: {error}. Restore it from a copy, or leave that run out.") from None
