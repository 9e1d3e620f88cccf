"""The rows that each level gets from a dataset, and the runs that learn from them."""

import numpy as np
import pytest
from made_data import offline, saved, walks
from tiny_runs import Drift, finish, progress, tiny

from hrl_rollout import Trainer, check_train_results, report
from hrl_rollout.analysis.runs import read_run
from hrl_rollout.core.errors import UserError
from hrl_rollout.datasets.rows import place
from hrl_rollout.learners.hiro import HiroLearner
from hrl_rollout.serving.trainer import ServedTrainer
from hrl_rollout.training.trainer import Stopped


@pytest.fixture
def path(tmp_path):
    return saved(tmp_path, walks())


def test_chains_start_at_every_step():
    steps, t, count = place(np.arange(7), np.full(7, 7), 3)
    assert (steps.tolist(), t.tolist()) == ([0, 3, 6, 1, 4, 2, 5], [0, 1, 2, 0, 1, 0, 1])
    assert count.tolist() == [3, 3, 3, 2, 2, 2, 2]
    assert place(np.arange(2), np.full(2, 2), 3)[0].tolist() == [0, 1]


def test_a_parents_rows_are_cut_in_hindsight_and_a_childs_goals_stay_near(tmp_path):
    line = {"observations": np.arange(8.0).repeat(2).reshape(8, 2), "actions": np.zeros((8, 2)), "terminals": [0] * 8}
    with Trainer(offline(saved(tmp_path, line), "hierarchy", {"levels.2.horizon": 3})) as trainer:
        _, parent, child = (level.replay and level.replay.view for level in trainer.loop.levels)
    rows = np.arange(-7, 0)
    cut = parent.transitions(rows, parent.get("goal", rows))
    assert cut.state[:, 0].tolist() == [0, 3, 6, 1, 4, 2, 5]
    assert cut.action[:, 0].tolist() == cut.next_state[:, 0].tolist() == [3, 6, 7, 4, 7, 5, 7]
    assert cut.reward.tolist() == [-1, -1, 0, -1, 0, -1, 0]  # for the goals 6, and then 7
    rows, goals, _ = child.draw(1, 200, np.random.default_rng(0))
    assert set((goals - child.get("obs", rows)[..., :2]).ravel()) == {1, 2, 3}


@pytest.mark.parametrize("share", [0, 0.25, 1])
def test_each_batch_has_its_share_even_after_replay_wraps(share, path):
    view = finish(Trainer(tiny("flat", {"dataset": {"path": path, "share": share}}))).loop.levels[0].replay.view
    rows, *_ = view.draw(50, 16, np.random.default_rng(0))
    stored = view.get("cloning", rows) > 0
    assert set(stored.sum(1)) == {16 * share}
    assert np.isin(view.get("obs", rows)[..., 0], walks()["observations"]).tolist() == stored.tolist()
    assert all(np.array_equal(view.get("cloning", end) > 0, stored) for end in view.episode_bounds(rows))


def test_an_offline_run_takes_no_step_and_makes_exactly_its_updates(path, tmp_path):
    with Trainer(offline(path, "hierarchy", {"dataset.updates": 25}), tmp_path / "run") as trainer:
        results = [check_train_results(trainer.train()) for _ in range(3)]
        assert trainer.done and results[-1]["episodes_total"] == 0
    counts = [(row["env_steps"], row["offline_updates"], row["updates"]) for row in progress(tmp_path / "run")]
    assert counts == [("0", "10", "20"), ("0", "20", "40"), ("0", "25", "50")]
    assert results[0]["metrics"]["train/landmarks"] > 10 and "test/success_rate" in results[0]["metrics"]
    assert not list((tmp_path / "run").glob("checkpoints/replay/*"))


@pytest.mark.parametrize("rounds", [2, 5])  # offline, and online
def test_a_stopped_run_resumes_exactly_from_a_moved_dataset(rounds, path, tmp_path):
    config = offline(path, "hierarchy", {"total_steps": 80, "dataset.updates": 300, "steps_per_iteration": 250})
    finish(Trainer(config, tmp_path / "whole"))
    with Trainer(config, tmp_path / "run") as trainer, pytest.raises(Stopped):
        trainer.on_round = lambda: trainer.loop.count == rounds and trainer.request_stop()
        while True:
            trainer.train()
    finish(Trainer.resume(tmp_path / "run", {"dataset.path": saved(tmp_path, walks(), "moved.npz")}))
    assert progress(tmp_path / "run") == progress(tmp_path / "whole")
    assert [int(row["env_steps"]) > 0 for row in progress(tmp_path / "run")] == [False, False, True]


def test_a_resume_may_add_updates_and_then_steps_but_notices_another_dataset(path, tmp_path):
    finish(Trainer(offline(path), run := tmp_path / "run"))
    assert finish(Trainer.resume(run, {"dataset.updates": 40})).loop.levels[0].updates == 40
    assert finish(Trainer.resume(run, {"total_steps": 10})).loop.env_steps >= 10
    with pytest.raises(UserError, match="only before the first simulator step"):
        Trainer.resume(run, {"dataset.updates": 50})
    saved(tmp_path, walks(seed=1))
    with pytest.raises(UserError, match="has changed"):
        Trainer.resume(run)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"dataset.path": None}, "need a dataset.path"),
        ({"dataset.updates": 0}, "total_steps: give at least 1"),
        ({"levels": [{"policy": "random"}]}, "No level would learn"),
        ({"experience": "hrl_rollout:ExperienceSource"}, "neither"),
    ],
)
def test_a_config_that_cannot_use_its_dataset_is_refused(overrides, message, path):
    with pytest.raises(UserError, match=message):
        Trainer(offline(path, "flat", overrides))


def test_an_offline_run_is_finished_by_its_updates_and_reported_against_them(path, tmp_path):
    with Trainer(offline(path), run := tmp_path / "run") as trainer:
        trainer.train()
    (run / "evaluation.json").write_text('{"success_rate": 0.5, "env_steps": 0, "progress": 10}')
    assert not read_run(run).finished and read_run(run).score == 0.5
    finish(Trainer.resume(run))
    assert read_run(run).finished and np.isnan(read_run(run).score)
    report([run], tmp_path / "report.html", metrics={"test/success_rate": ""})
    assert "<th>Updates</th>" in (page := (tmp_path / "report.html").read_text()) and "<td>30</td>" in page


def test_a_server_refuses_a_dataset(path):
    with pytest.raises(UserError, match="clients alone"):
        ServedTrainer(offline(path))


class HiroSampler(Drift):
    Options, replay_columns = HiroLearner.Options, HiroLearner.replay_columns
    sample_replay, _corrected = HiroLearner.sample_replay, HiroLearner._corrected


@pytest.mark.parametrize("steps", [0, 40])
def test_hiro_corrects_only_the_subgoals_that_its_child_pursued(steps, path):
    settings = {"total_steps": steps, "dataset.share": 0.5, "levels.1.learner.name": f"{__name__}:HiroSampler"}
    level = finish(Trainer(offline(path, "hierarchy", settings))).loop.levels[1]
    rows = level.learner.sample_replay(level.replay.view, 2, 64, np.random.default_rng(0))
    stored, kept = np.isin(rows.state[..., 0], walks()["observations"]), rows.action == rows.next_state[..., 2:]
    assert stored.mean() == (0.5 if steps else 1) and kept[stored].all()
    assert kept.all() != bool(steps)
