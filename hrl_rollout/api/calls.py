"""The calls that use a finished run. `docs/python.md` has the arguments of those that are public."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hrl_rollout.api.naming import by_name
from hrl_rollout.config.reading import Overrides, parse_overrides, plain
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.types import State

Folders = str | Path | Iterable[str | Path]


def evaluate(
    run: str | Path,
    overrides: Overrides = (),
    *,
    episodes: int = 100,
    seed: int = 0,
    last: bool = False,
    by: str | Sequence[str] = (),
    details: bool | Callable[[State], object] = False,
) -> dict[str, Any]:
    """Score the run's best or `last` policy on fresh episodes, perhaps under other `env.*` or `obs_noise_coeff`."""
    from hrl_rollout.training import evaluation

    episodes, seed, by = plain([episodes, seed, [by] if isinstance(by, str) else by])
    records: list[State] = []
    keep = details if callable(details) else records.append if details else None
    scores = evaluation.evaluate(run, episodes, seed, last=last, overrides=named(overrides), by=by, on_episode=keep)
    return scores | ({"details": records} if records else {})


def report(
    runs: Folders | Mapping[str, Folders],
    out: str | Path = "report.html",
    *,
    threshold: float = 0.9,
    metrics: Iterable[str] | Mapping[str, str] = (),
    size: float | Sequence[float] = 5.4,
) -> Path:
    """Compare the runs in or under these folders, which may come by label. Returns the folder of the plots."""
    from hrl_rollout.analysis.reports.canvas import Canvas
    from hrl_rollout.analysis.reports.page import write_report

    by_label = {str(label): its for label, its in runs.items()} if isinstance(runs, Mapping) else {None: runs}
    folders = {label: _paths(its) for label, its in by_label.items()}
    names = [metrics] if isinstance(metrics, str) else metrics
    words = names if isinstance(names, Mapping) else dict.fromkeys(names, "")
    return write_report(folders, Path(out), float(threshold), words, Canvas(*np.ravel(size).tolist()))


def export(run: str | Path, out: Path, *, last: bool = False, policy: str | None = None) -> tuple[Sequence[Path], int]:
    """Write the run's best or `last` policy as ONNX. Returns the files, and how many steps an action lasts."""
    from hrl_rollout.exporting import agent
    from hrl_rollout.runs.loading import open_run

    top = open_run(run, last).top(policy, "--policy")
    return agent.export(top, out), top.task.action_repeat


def collect(
    run: str | Path,
    out: Path,
    overrides: Overrides = (),
    *,
    episodes: int = 100,
    seed: int = 0,
    noise: float = 0.0,
    last: bool = False,
) -> tuple[int, int]:
    """Write the best or `last` policy's episodes as a dataset. Returns how many steps and successes it holds."""
    from hrl_rollout.datasets import collecting
    from hrl_rollout.runs.loading import open_run

    if not math.isfinite(noise):
        raise UserError(f"--noise must be a finite number, not {noise}.")
    if others := [key for key in named(overrides) if key.partition(".")[0] != "env"]:
        raise UserError(f"`collect` takes other env.* settings only, not {others[0]}. See its --help.")
    return collecting.collect(open_run(run, last, named(overrides)), out, episodes, seed, noise)


def named(overrides: Overrides) -> dict[str, Any]:
    """With code given by its name. A factory takes the place of the config's `env.id`."""
    changes = by_name(overrides) if isinstance(overrides, Mapping) else parse_overrides(overrides)
    return {"env.id": None} | changes if changes.get("env.factory") else changes


def _paths(folders: Folders) -> list[Path]:
    return [Path(folders)] if isinstance(folders, str | os.PathLike) else [Path(folder) for folder in folders]
