"""Every preset trains, and what runs log is what docs/metrics.md explains."""

import re
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pytest
from toys import plane_config

from hrl_rollout import GradientLearner, Trainer, check_train_results, load_config
from hrl_rollout.config.reading import presets

ROOT = Path(__file__).parents[1]
COLUMNS = (ROOT / "docs/metrics.md").read_text().partition("## The result")[0]
DOCUMENTED = [name for cell in re.findall(r"^\| (`.*?`) \|", COLUMNS, re.MULTILINE) for name in cell.split("`")[1::2]]

# Some metrics need a method that the toy run below lacks. This is the preset that shows each.
SHOWN_BY = {
    "drawbridge-hits": "subgoals_given subgoals_achieved alpha entropy",
    "hiql": "v_loss",
    "point-maze-large": "landmarks",
    "tower-1-masks": "unit_success/* unit_drawn/*",
    "tower-2-mixed": "planner_share learned_share handover_threshold",
    "tower-2-planner": "subgoal_succ rep_correct no_plan",
}
# These need fixed tasks, several agents, callbacks, budgets, privileged entries and patience.
SHOWN_ELSEWHERE = "task/* return/* custom/* spent/* spent_error/* price/* estimate_loss levelled_off"
# The other presets' DDPG differs from these in numbers alone, and a stand-in saves compiling it again.
WITH_REAL_DDPG = ("ant-four-rooms-chac", "auto", "fetch-push", "hand-reach", "tower-2-mixed")


def logged(results):
    """The documented metrics among these results' columns, and any other under its own name."""
    names = {re.sub(r"^(train|test)(_\d+)?/", "", column) for result in results for column in result["metrics"]}
    return {next((pattern for pattern in DOCUMENTED if fnmatch(name, pattern)), name) for name in names}


def small_dataset(folder, **more):
    np.savez(folder / "data.npz", observations=np.eye(9, 2), actions=np.eye(9, 2), terminals=np.zeros(9), **more)
    return {"dataset.path": str(folder / "data.npz"), "dataset.updates": 4}


@pytest.mark.parametrize("name", presets())
def test_a_preset_trains(name, tmp_path):
    short = {"steps_per_iteration": 1, "rollout_batch_size": 1, "evaluation.episodes": 1, "stop_at_success": None}
    short |= {"env.kwargs.max_episode_steps": 20, "evaluation.every": 3}
    config = load_config(name)
    if config.dataset.path:
        short |= small_dataset(tmp_path)
    for h_level, level in enumerate(config.levels):
        if level.init_from:  # test_docs.py gives it one
            short |= {f"levels.{h_level}.init_from": None}
        if level.learner:
            own = {"learner.updates_per_step": 0.2, "learner.updates_per_call": 2, "replay.warm_up": 0}
            own |= {"options.hidden": [8]}  # each layer takes its time to compile
            if level.learner.name == "ddpg" and name not in WITH_REAL_DDPG:
                own |= {"learner.name": "tiny_runs:Drift"}
            short |= {f"levels.{h_level}.{key}": value for key, value in own.items()}
    with Trainer(load_config(name, short)) as trainer:
        results = [check_train_results(trainer.train()) for _ in range(3)]

    learners = {student.name: student.learner for student in trainer.loop.levels if student.learner}
    assert set(results[-1]["info"]["learner"]) == set(learners)
    assert {each.optimizer.traces for each in learners.values() if isinstance(each, GradientLearner)} <= {1}
    assert np.isfinite(list(results[-1]["metrics"].values())).all()
    assert set(SHOWN_BY.get(name, "").split()) <= logged(results) <= set(DOCUMENTED)


def test_every_documented_metric_is_logged_by_some_run(tmp_path):
    learner = {"eta": 0.5, "forward_hidden": [8], "batch_size": 8, "updates_per_step": 1, "updates_per_call": 4}
    level = {"options": {"hidden": [8], "front_end": "gate"}, "learner": learner}
    config = plane_config(
        level, env={"id": "toys:Plane-v0", "kwargs": {"needs_info": True}}, curriculum={"name": "mega"}
    )
    dataset = small_dataset(tmp_path, **{"infos/slack": np.full(9, 0.5)})
    with Trainer(load_config(config, dataset), tmp_path / "run") as trainer:
        results = [trainer.train() for _ in range(2)]
    assert {*SHOWN_BY, *WITH_REAL_DDPG} <= presets().keys()
    assert set(DOCUMENTED) - logged(results) == set(" ".join([*SHOWN_BY.values(), SHOWN_ELSEWHERE]).split())
