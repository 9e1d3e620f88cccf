"""Run folders written from given numbers, with no training."""

import csv
import json
from pathlib import Path
from typing import Any

from hrl_rollout.config.yaml_text import dump_yaml


def make_run(
    path: Path,
    success: list[float | str],
    case: str | None = None,
    more: Any = (),
    untrained: Any = None,
    **config: Any,
) -> Path:
    """One row per 100 steps and 2 seconds. The budget is 300 steps unless `config` says otherwise."""
    path.mkdir(parents=True)
    base = {"env": {"id": "Maze-v0"}, "levels": [{"policy": "actor-critic"}], "total_steps": 300, "seed": 0}
    (path / "config.yaml").write_text(dump_yaml(base | config), encoding="utf-8")
    (path / "meta.json").write_text(json.dumps({"format": 1, "ranks": 1, "untrained": untrained}))
    if case:
        (path / "sweep.json").write_text(json.dumps({"case": case}))
    more = dict(more)
    with (path / "progress.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["env_steps", "wall_s", "test/success_rate", *more])
        writer.writerows([100 * n, 2 * n, value, *more.values()] for n, value in enumerate(success, 1))
    return path
