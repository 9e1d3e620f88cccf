"""What `env.history` shows policies. `test_robot_features.py` has the ways to train and to use it."""

import gymnasium
import numpy as np
import pytest
from tiny_runs import finish, tiny
from toys import Scripted, plane_config

import hrl_rollout
from hrl_rollout import ActorCriticPolicy, GoalSpace, RolloutWorker, Trainer
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import Task
from hrl_rollout.datasets.loading import load_dataset
from hrl_rollout.datasets.rows import LevelRows
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.pools.pool import EnvPool


def line(**changes):
    """A point at 0, which an action of 4 moves by 1."""
    env = gymnasium.make("Plane-v0", max_episode_steps=3, size=1, start=[0], goal=[9], bounds=(-4, 4))
    task, reward = describe(env)
    return EnvPool([env], (task.model_copy(update=changes), reward))


def test_a_state_ends_with_the_latest_decisions_and_each_episode_starts_without_any():
    worker = RolloutWorker(line(history=2), Scripted([1, 2, -4] * 2))
    (batch,) = worker.generate_rollouts(2)
    first, second, third = [0.25] * 3, [0.5] * 3, [-1] * 3  # the observation's change, the goal's, and the action
    states = [[0] * 8, [0.25, 0.25, *first, 0, 0, 0], [0.75, 0.75, *second, *first], [-0.25, -0.25, *third, *second]]
    assert (batch["obs"].tolist(), batch["new_obs"].tolist()) == (states[:-1] * 2, states[1:] * 2)


def test_a_parent_sees_the_lowest_levels_decisions_however_long_they_last():
    policy = Scripted([7], Scripted([1, -4], horizon=2))
    top, _ = RolloutWorker(line(history=2, action_repeat=2), policy).generate_rollouts(1)
    assert top["new_obs"].tolist() == [[-0.5, -0.5, -1, -1, -1, 0.5, 0.5, 0.25]]


def test_a_datasets_rows_are_those_that_a_worker_records(tmp_path):
    env, policy = line(history=2), Scripted([1, 2, -4, 3, -1, 2])
    (batch,) = RolloutWorker(env, policy).generate_rollouts(2)
    places, actions = [0, 0.25, 0.75, -0.25, 0, 0.75, 0.5, 1], [1, 2, -4, 0, 3, -1, 2, 0]
    np.savez(tmp_path / "data.npz", observations=np.c_[places], actions=np.c_[actions], terminals=np.arange(8) % 4 == 3)
    dataset = load_dataset(str(tmp_path / "data.npz"), env.task, env)
    for column in ("obs", "new_obs"):
        np.testing.assert_array_equal(LevelRows(dataset, policy, 0).get(column, np.arange(6)), batch[column])
        np.testing.assert_array_equal(next(dataset.batches())[column], batch[column])


def test_the_past_is_of_what_was_seen_through_the_noise():
    with Trainer(tiny("flat", {"env.history": 1, "obs_noise_coeff": 0.5})) as trainer:
        trainer.train()
        (batch,) = trainer.worker.generate_rollouts()
    assert not np.allclose(batch["clean_obs"], batch["new_obs"][:, :4])
    np.testing.assert_array_equal(batch["new_obs"][:, 4:8], (batch["new_obs"] - batch["obs"])[:, :4])
    np.testing.assert_array_equal(batch["new_obs"][:, 8:], batch["actions"])


def walker(heading, hidden):
    """The features of a body that has just stepped ahead. It observes [something hidden, its quaternion]."""
    space = GoalSpace(dims=[5, 6], low=[-9, -9], high=[9, 9], groups=[{"dims": [0, 1], "tolerance": 0.5}])
    task = Task.parse({"observation_size": 5, "actions": {"low": [-1], "high": [1]}, "goal_space": space, "history": 1})
    policy = ActorCriticPolicy(observation_range=[1, 5], body_frame={"orientation": 1}, see_goal=False)
    policy.bind(task, np.random.default_rng(0))
    now, before = (np.array([hidden, np.cos(turn / 2), 0, 0, np.sin(turn / 2)]) for turn in (heading, heading - 0.2))
    ahead = np.array([np.cos(heading), np.sin(heading)])
    return policy.features(np.r_[now, 0, 0, hidden, (now - before)[1:], 0.3 * ahead, 0.7][None], ahead[None])[0]


def test_the_observation_range_and_the_body_frame_hold_for_the_past_too():
    np.testing.assert_allclose(walker(2, hidden=5), walker(0, hidden=0), atol=1e-6)
    np.testing.assert_allclose(walker(2, hidden=5)[-7:], [1 - np.cos(0.1), 0, 0, np.sin(0.1), 0.3, 0, 0.7], atol=1e-6)


def test_discrete_actions_are_remembered_one_hot():
    settings = plane_config(env={"id": "CartPole-v1", "history": 1})
    with Trainer(hrl_rollout.load_config(settings)) as trainer:
        (batch,) = trainer.worker.generate_rollouts(1)
    np.testing.assert_array_equal(batch["new_obs"][:, 8:], np.eye(2)[batch["actions"]])


def test_a_trained_agent_keeps_its_history(tmp_path):
    finish(Trainer(tiny("flat", {"env.history": 2, "total_steps": 10}), tmp_path))
    with pytest.raises(UserError, match=r"inputs are those of env\.history=2"):
        hrl_rollout.evaluate(tmp_path, ["env.history=1"])
    with pytest.raises(UserError, match=r"env\.history is 2 there and 0 here"):
        Trainer(tiny("flat", {"levels.0.init_from": {"run": str(tmp_path), "level": 0}}))
    (batch,) = RolloutWorker(tiny().env.make, hrl_rollout.load(tmp_path).policy).generate_rollouts(1)
    np.testing.assert_array_equal(batch["new_obs"][:, 8:10], batch["actions"])
