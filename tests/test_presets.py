"""Every preset trains, and logs only what docs/metrics.md explains."""

import re
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pytest

from hrl_rollout import Trainer, check_train_results, load_config
from hrl_rollout.config.reading import presets

ROOT = Path(__file__).parents[1]
COLUMNS = (ROOT / "docs/metrics.md").read_text().partition("## The result")[0]
DOCUMENTED = re.findall(r"^\| `(\S+)` \|", COLUMNS, re.MULTILINE)


@pytest.mark.parametrize("name", presets())
def test_a_preset_trains(name, tmp_path):
    short = {"steps_per_iteration": 1, "rollout_batch_size": 1, "evaluation.episodes": 1, "stop_at_success": None}
    short |= {"env.kwargs.max_episode_steps": 20}
    if load_config(name).dataset.path:
        np.savez(tmp_path / "data.npz", observations=np.eye(9, 2), actions=np.eye(9, 2), terminals=np.zeros(9))
        short |= {"dataset.path": str(tmp_path / "data.npz"), "dataset.updates": 4}
    for h_level, level in enumerate(load_config(name).levels):
        if level.learner:
            own = {"learner.updates_per_step": 0.2, "learner.updates_per_call": 2, "replay.warm_up": 0}
            short |= {f"levels.{h_level}.{key}": value for key, value in own.items()}
    with Trainer(load_config(name, short)) as trainer:
        for _ in range(3):
            result = check_train_results(trainer.train())

    learners = {student.name: student.learner for student in trainer.loop.levels if student.learner}
    assert set(result["info"]["learner"]) == set(learners)
    assert [learner.optimizer.traces for learner in learners.values()] == [1] * len(learners)
    assert np.isfinite(list(result["metrics"].values())).all()
    names = {re.sub(r"^(train|test)(_\d+)?/", "", column) for column in result["metrics"]}
    assert [name for name in names if not any(fnmatch(name, pattern) for pattern in DOCUMENTED)] == []


def test_every_documented_metric_is_in_the_code():
    source = "".join(path.read_text() for path in (ROOT / "hrl_rollout").rglob("*.py"))
    words = [name.removeprefix("time/").removesuffix("/*") for name in DOCUMENTED]
    assert [word for word in words if not re.search(rf'"(\w+ )*{word}[ "/]', source)] == []
