"""The conventions and faults that goal environments come with."""

import tempfile

import numpy as np
import pytest
from toys import Straight, plane

from hrl_rollout import RandomPolicy, RolloutWorker
from hrl_rollout.core.errors import RunError
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.contract.reward import TaskReward
from hrl_rollout.envs.families.making import make_env
from hrl_rollout.envs.pools.noise import NoiseScale, NoisyEnv
from hrl_rollout.envs.pools.pool import EnvPool

CONVENTIONS = [
    {},
    {"rewards": (0.0, 1.0), "success_key": "success"},
    {"success_key": None},
    {"terminates": True},
    {"batched": False},
    {"needs_info": True},
    {"reuses_arrays": True},
    {"bounds": (10.0, 500.0)},
    {"unit": 1e-4},
    {"unit": 1e4},
]


@pytest.mark.parametrize("convention", CONVENTIONS, ids=str)
def test_recomputed_rewards_are_the_environments_own(convention):
    worker = RolloutWorker(plane(start=[0, 0], goal=[0, 1], **convention), RandomPolicy(), rollout_batch_size=20)
    (batch,) = worker.generate_rollouts()
    space = worker.env.task.goal_space
    achieved = space.project(batch["new_obs"])
    rewards = worker.env.reward(achieved, batch["goal"], batch.get("info"))
    assert set(rewards) == {-1, 0}
    assert (rewards == 0).tolist() == batch["success"].tolist() == space.met(achieved, batch["goal"]).tolist()
    assert space.tolerance == pytest.approx(0.5 * convention.get("unit", 1))


@pytest.mark.parametrize(
    ("convention", "success"),
    [({}, "final_step"), ({"success_key": "success"}, "arrival"), ({"terminates": True}, "arrival")],
)
def test_the_kind_of_success_is_found(convention, success):
    assert describe(plane(**convention)())[0].success == success


def test_a_reward_for_one_pair_is_never_given_a_batch():
    assert describe(plane()())[1].batched
    assert not describe(plane(batched=False)())[1].batched


def test_each_row_is_scored_with_its_own_info():
    _, reward = describe(plane(needs_info=True)())
    infos = np.array([reward.encode({"slack": slack, "effort": 0, "is_success": False}) for slack in (0.1, 2.0)])
    assert reward(np.zeros((2, 2)), np.ones((2, 2)), infos).tolist() == [-1, 0]


def test_a_goal_that_moves_is_followed():
    (batch,) = RolloutWorker(plane(3, start=[0, 0], goal=[0, 0], goal_drift=1), Straight()).generate_rollouts()
    assert batch["goal"][:, 0].tolist() == [0, 1, 2]
    assert batch["success"].all()


def test_repeated_actions_count_and_stop_at_the_limit():
    env = plane(7)()
    task, reward = describe(env)
    pool = EnvPool([env], (task.model_copy(update={"action_repeat": 3}), reward))
    assert RolloutWorker(pool, RandomPolicy()).generate_rollouts()[0]["steps"].tolist() == [3, 3, 1]


def test_nan_is_located():
    with pytest.raises(RunError, match=r"NaN or infinity in observation\[1\], in the episode reset with seed \d+"):
        RolloutWorker(plane(nan_at=5), RandomPolicy()).generate_rollouts()


def test_noise_follows_the_interquartile_range_and_spares_success():
    scale = NoiseScale(0.5, 4)
    scale.observe(np.full((9000, 4), 1e6))  # too old to count
    scale.observe(np.linspace(0, [4, 8, 0, 4], 5000))
    np.testing.assert_allclose(scale.sigma, [1, 2, 0, 1])

    pool = EnvPool([plane(400, start=[0, 0], goal=[0, 0])()])
    (batch,) = RolloutWorker(NoisyEnv(pool, scale), Straight(stride=0)).generate_rollouts()
    np.testing.assert_allclose(batch["new_obs"].std(0), scale.sigma, rtol=0.15)
    assert batch["success"].all()
    assert not batch["clean_obs"].any()


def test_a_maze_leaves_no_file_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    make_env("PointMaze_UMaze-v3").close()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("env_id", "groups"),
    [
        ("PendulumGoal-v0", [((0,), 0.1658, "angle"), ((1,), 0.6, "euclidean")]),
        ("TowerBuild-gripper_above-o1-h1-1-v0", [((0, 1, 2), 0.025, "euclidean"), ((3, 4, 5), 0.025, "euclidean")]),
    ],
)
def test_groups_and_metrics_are_probed(env_id, groups):
    found = describe(make_env(env_id))[0].goal_space.groups
    assert [(group.dims, group.tolerance, group.metric) for group in found] == groups


GOALS = np.random.default_rng(0).uniform(-4, 4, (8, 2))


def test_info_keys_may_come_and_go():
    def compute(achieved, desired, info):
        return -float(np.linalg.norm(achieved - desired) > 1) - info.get("damage", 0)

    reward = TaskReward(compute, GOALS, {"only_at_first": 3})
    infos = np.array([reward.encode({}), reward.encode({"damage": 0.5})])
    assert reward(GOALS[:2], GOALS[:2], infos).tolist() == [0, -0.5]


def test_a_dense_reward_for_batches_only_is_kept_as_it_is():
    reward = TaskReward(lambda achieved, desired, info: 5 - np.linalg.norm(achieved - desired, axis=1), GOALS, {})
    assert reward(np.zeros((2, 2)), np.array([[0, 0], [3, 0]])).tolist() == [5, 2]
