"""Gymnasium-Robotics' families, each with its own conventions, through `check-env` and `train her`."""

import numpy as np
import pytest

from hrl_rollout import Trainer, load_config
from hrl_rollout.cli.check_env import check_env
from hrl_rollout.envs.contract import trials
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.contract.measuring import measure_groups
from hrl_rollout.envs.contract.reward import TaskReward
from hrl_rollout.envs.families.making import make_env

FAMILIES = {
    "FetchPush-v4": ("final_step", [(3, 0.05, "euclidean")]),
    "HandReach-v3": ("final_step", [(15, 0.01, "euclidean")]),
    "HandManipulateBlock-v1": ("final_step", [(3, 0.01, "euclidean"), (4, 0.1, "quaternion")]),
    "HandManipulatePen-v1": ("final_step", [(3, 0.05, "euclidean"), (4, 0.1, "quaternion")]),
    "PointMaze_UMaze-v3": ("arrival", [(2, 0.45, "euclidean")]),
    "AntMaze_UMaze-v5": ("arrival", [(2, 0.45, "euclidean")]),
}
SHORT = "total_steps=100 rollout_batch_size=1 evaluation.episodes=1 env.kwargs.max_episode_steps=25".split()


@pytest.fixture(autouse=True)
def brief_probing(monkeypatch):
    monkeypatch.setattr(trials, "_EPISODES", 2)
    monkeypatch.setattr("hrl_rollout.envs.contract.adapter._RESETS", 4)


@pytest.mark.parametrize("env_id", FAMILIES)
def test_a_family_is_checked_and_trained(env_id, capsys, tmp_path):
    check_env(env_id, SHORT[-1:])
    (tmp_path / "task.yaml").write_text(output := capsys.readouterr().out)
    assert ("wrong on a batch" in output) == ("Pen" in env_id)
    assert load_config(tmp_path / "task.yaml").env.id == env_id

    learner = "levels.0.learner={name: tiny_runs:Drift}"  # which draws from replay as any does, without TensorFlow
    with Trainer(load_config("her", [f"env.id={env_id}", learner, *SHORT])) as trainer:
        assert np.isfinite(trainer.train()["metrics"]["train/q_loss"])
        task = trainer.worker.policy.task
    success, groups = FAMILIES[env_id]
    assert task.success == success
    assert [(len(group.dims), group.tolerance, group.metric) for group in task.goal_space.groups] == [
        (size, pytest.approx(tolerance, rel=0.05), metric) for size, tolerance, metric in groups
    ]


def test_the_pen_is_read_rightly_from_a_goal_that_does_not_meet_itself():
    with make_env("HandManipulatePen-v1") as env:
        own = env.unwrapped.compute_reward
        goals = np.array([env.reset(seed=seed)[0]["desired_goal"] for seed in range(16)])
    goals = goals[np.argsort([own(goal, goal, {}) for goal in goals])]
    expected = [own(goal, goal, {}) for goal in goals]
    assert expected[0] == -1
    reward = TaskReward(own, goals, {})
    assert (reward.best, reward.sparse, reward(goals, goals).tolist()) == (0, True, expected)
    groups = measure_groups(lambda achieved, goal: reward.single(achieved, goal) == 0, goals)
    assert [group.tolerance for group in groups] == pytest.approx([0.05, 0.1], rel=0.05)


def test_a_dense_fetch_keeps_its_tolerance():
    with make_env("FetchReachDense-v4") as env:
        task, reward = describe(env)
    assert (reward.sparse, task.goal_space.tolerance) == (False, 0.05)
