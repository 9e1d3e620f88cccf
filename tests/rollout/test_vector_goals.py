"""Vector environments with goals, flat and under a hierarchy."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space
from robot_features import users_env
from tiny_runs import finish, tiny
from toys import Straight, plane, three_straight_levels

from hrl_rollout import RandomPolicy, RolloutWorker, Trainer, load_config
from hrl_rollout.core.errors import UserError

COMPARED = ("obs", "actions", "rewards", "new_obs", "goal", "steps", "ending", "t")


class Swarm(VectorEnv):
    """Points on lines, as arrays. They restart in the step that ends them, and `info` has no masks."""

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(self, num_envs=3):
        self.num_envs, line = num_envs, spaces.Box(-2, 2, (1,), np.float64)
        self.single_observation_space = spaces.Dict(observation=line, achieved_goal=line, desired_goal=line)
        self.single_action_space = spaces.Box(-1, 1, (1,))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def compute_reward(self, achieved, desired, info):
        return (np.abs(achieved - desired)[:, 0] < 0.1) - 1.0 - info["effort"]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        (self.at, self.goal), self.t = self.np_random.uniform(-1, 1, (2, self.num_envs, 1)), np.zeros(self.num_envs)
        return self.observe(), {}

    def step(self, actions):
        self.at, self.t = (self.at + 0.2 * actions).clip(-2, 2), self.t + 1
        met, effort = np.abs(self.at - self.goal)[:, 0] < 0.1, 0.5 * np.abs(actions[:, 0])
        info = {"success": met, "effort": effort, "final_obs": self.observe(), "engine": "numpy"}
        ended, late = met | (self.t == 12), self.t == 12
        self.at[ended], self.goal[ended], self.t[ended] = -1, 1, 0
        return self.observe(), met - 1.0 - effort, met, late, info

    def observe(self):
        return {"observation": self.at.copy(), "achieved_goal": self.at.copy(), "desired_goal": self.goal.copy()}


class Seeded(gymnasium.Wrapper):
    def __init__(self, env, seed):
        super().__init__(env)
        self.fixed = seed

    def reset(self, *, seed=None, options=None):
        return self.env.reset(seed=self.fixed)


def copy_of(index):
    return Seeded(plane(12, terminates=True)(), index)


def by_copy(batch):
    rows = batch.take(np.argsort(batch["env_id"], kind="stable"))
    return {name: rows[name] for name in COMPARED}


@pytest.mark.parametrize("repeat", [1, 2])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_every_level_records_what_it_would_over_single_environments(mode, repeat):
    def rollouts(make_env):
        policy = three_straight_levels()
        task = RolloutWorker(lambda: copy_of(0), RandomPolicy()).policy.task
        policy.bind(task.model_copy(update={"action_repeat": repeat}), np.random.default_rng(0))
        pool = RolloutWorker(make_env, policy, rollout_batch_size=4, rollout_fragment_length=2)
        pool.sample()  # which leaves attempts half done
        return pool.generate_rollouts(7)

    together = rollouts(lambda: SyncVectorEnv([lambda n=n: copy_of(n) for n in range(4)], autoreset_mode=mode))
    apart = rollouts(lambda context: copy_of(context.vector_index))
    assert len(set(apart[1]["steps"].tolist())) > 1  # so some would have had to wait
    for vector, single in zip(together, apart, strict=True):
        np.testing.assert_equal(by_copy(vector), by_copy(single))


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_hierarchys_fragments_continue_their_episodes(mode):
    copies = SyncVectorEnv([plane(12, terminates=True)] * 3, autoreset_mode=mode)
    worker = RolloutWorker(lambda: copies, Straight(Straight(horizon=3), stride=2), rollout_fragment_length=4)
    batches = [worker.sample() for _ in range(4)]
    assert [batch.count for batch in batches] == [12] * 4
    rows = type(batches[0]).concat(batches)
    for episode in np.unique(rows["eps_id"]):
        own = rows.take(rows["eps_id"] == episode)
        assert own["t"].tolist() == list(range(own.rows))
        np.testing.assert_equal(own["obs"][1:], own["new_obs"][:-1])
    assert rows["success"].sum() > 10
    with pytest.raises(UserError, match="no slot can wait"):
        worker.env.step(np.arange(3), np.zeros((3, 2)), None)
    assert (np.abs(rows["new_obs"][:, :2] - rows["obs"][:, :2]) <= 2.001).all()


def test_episodes_that_the_worker_ended_do_not_hold_up_fewer_new_ones():
    worker = RolloutWorker(lambda: SyncVectorEnv([plane()] * 3), RandomPolicy(horizon=2))
    assert len(worker.generate_rollouts(4)[0].summaries) == 4


def test_a_native_environment_is_measured_and_its_costs_are_kept():
    worker = RolloutWorker(Swarm, Straight(stride=1))
    task, (rows,) = worker.policy.task, worker.generate_rollouts()
    assert (task.success, task.goal_space.tolerance) == ("arrival", pytest.approx(0.1, abs=1e-3))
    np.testing.assert_allclose(rows["cost"], 0.5 * np.abs(rows["actions"][:, 0]), atol=1e-6)
    np.testing.assert_allclose(rows["new_obs"][:, :1], rows["obs"][:, :1] + 0.2 * rows["actions"], atol=1e-6)


def test_auto_chooses_for_a_native_environment_and_a_hierarchy_trains_in_it():
    env = {"id": None, "factory": f"{__name__}:Swarm"}
    assert load_config("auto", {"env": env}).levels[0].goal.tolerance == pytest.approx(0.1, abs=1e-3)
    trainer = finish(Trainer(tiny("hierarchy", {"env": env, "total_steps": 80})))
    assert all(level.rows_trained for level in trainer.loop.levels[1:])


def test_other_processes_step_the_copies_and_this_one_judges_goals():
    def make_env():
        return AsyncVectorEnv([plane(5, batched=False)] * 2, context="fork")

    worker = RolloutWorker(make_env, Straight(Straight(horizon=2)))
    try:
        assert worker.generate_rollouts()[1]["steps"].sum() == 10
        assert worker.env.reward(np.zeros((2, 2)), np.array([[0, 0.4], [0, 0.6]])).tolist() == [0, -1]
    finally:
        worker.close()


def test_copies_take_actions_with_parts():
    copies = SyncVectorEnv([lambda: users_env("action parts")] * 2)
    worker = RolloutWorker(lambda: copies, RandomPolicy(), rollout_fragment_length=15)
    assert worker.sample()["actions"].shape == (30, 13)


def test_hindsight_without_compute_reward_is_refused(monkeypatch):
    monkeypatch.delattr(Swarm, "compute_reward")
    assert RolloutWorker(Swarm, RandomPolicy(), rollout_fragment_length=5).sample().count == 15
    with pytest.raises(UserError, match="no compute_reward"):
        Trainer(tiny("flat", {"env": {"id": None, "factory": f"{__name__}:Swarm"}}))
