import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv
from pettingzoo.test import parallel_api_test

from hrl_rollout import Batch, Decision, Policy, RandomPolicy, RolloutWorker
from hrl_rollout.core.errors import UserError


class Countdown(ParallelEnv):
    """Each agent sees the time, earns 1 per step, and ends after its own lifetime."""

    metadata = {}

    def __init__(self, lifetimes, unlike=False):
        self.lifetimes = lifetimes
        self.possible_agents = list(lifetimes)
        self.sees = {agent: spaces.Box(0, 99, (1 + unlike * i,)) for i, agent in enumerate(lifetimes)}
        self.does = {
            a: spaces.Box(-1, 1, (3,)) if unlike and i else spaces.Discrete(2) for i, a in enumerate(lifetimes)
        }

    def observation_space(self, agent):
        return self.sees[agent]

    def action_space(self, agent):
        return self.does[agent]

    def reset(self, seed=None, options=None):
        self.agents, self.t = list(self.possible_agents), 0
        return self.observe(), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert set(actions) == set(self.agents)
        assert all(self.does[agent].contains(action) for agent, action in actions.items())
        self.t += 1
        observations, ended = self.observe(), {agent: self.t == self.lifetimes[agent] for agent in actions}
        self.agents = [agent for agent in self.agents if not ended[agent]]
        return observations, dict.fromkeys(actions, 1), ended, dict.fromkeys(actions, False), {a: {} for a in actions}

    def observe(self):
        return {agent: np.full(self.sees[agent].shape, self.t, np.float32) for agent in self.agents}


def test_the_toy_is_a_parallel_environment():
    parallel_api_test(Countdown({"a": 2, "b": 5}))


def test_imagined_trajectories_go_to_any_policy():
    class Dreamer(RandomPolicy):
        def act(self, situation):
            dream = Batch({"obs": np.zeros((4, 1)), "actions": np.zeros(4, int), "rewards": np.ones(4)})
            situation.episodes[0].add_extra_batch(dream, "p1")
            return super().act(situation)

    batch = RolloutWorker(
        lambda: Countdown({"a": 25, "b": 25}),
        {"p0": Dreamer(), "p1": RandomPolicy()},
        policy_mapping_fn=lambda agent_id: "p0",
        rollout_fragment_length=5,
    ).sample()
    assert (batch.count, batch.policy_batches["p0"].count, batch.policy_batches["p1"].count) == (5, 10, 20)
    assert batch.policy_batches["p1"]["t"].tolist() == [0, 1, 2, 3] * 5


def test_agents_end_at_different_times_with_their_own_spaces_and_columns():
    class Noting(Policy):
        def act(self, situation):
            return Decision(
                np.zeros((len(situation.state), 3)), situation.state[:, 0], extras={"note": situation.state[:, 0]}
            )

    ends = []
    worker = RolloutWorker(
        lambda: Countdown({"a": 2, "b": 5}, unlike=True),
        {"pa": RandomPolicy(), "pb": Noting()},
        policy_mapping_fn=lambda agent_id, episode: f"p{agent_id}",
        rollout_batch_size=2,
        rollout_fragment_length=10,
        callbacks={"on_episode_end": lambda info: ends.append(info["episode"])},
    )
    batch = worker.sample()
    a, b = batch.policy_batches["pa"], batch.policy_batches["pb"]
    assert (batch.env_steps(), batch.agent_steps()) == (20, 28)
    assert (a["obs"].shape, a["actions"].shape, b["obs"].shape, b["actions"].shape) == ((8, 1), (8,), (20, 2), (20, 3))
    assert a["terminateds"].tolist() == [False, True] * 4
    assert b["note"].tolist() == [0, 1, 2, 3, 4] * 4
    assert not {"note", "q"} & set(a)
    assert list(worker.q_history) == [2] * 4
    assert [(episode.length, episode.last_raw_obs_for("a")[0]) for episode in ends] == [(5, 2)] * 4
    assert [worker.logs()[f"train/return{part}"] for part in ("", "/pa", "/pb")] == [7, 2, 5]


@pytest.mark.parametrize(
    ("policy", "mapping", "message"),
    [
        (lambda: RandomPolicy(RandomPolicy(horizon=2)), None, "flat agent only"),
        (lambda: {"p0": RandomPolicy(), "p1": RandomPolicy()}, None, "needs a policy_mapping_fn"),
        (lambda: {"p0": RandomPolicy()}, lambda agent: "p9", "no policy 'p9'"),
        (RandomPolicy, None, "Agent 'b' has other spaces"),
    ],
)
def test_mistakes_are_refused_clearly(policy, mapping, message):
    with pytest.raises(UserError, match=message):
        RolloutWorker(lambda: Countdown({"a": 2, "b": 5}, unlike=True), policy(), policy_mapping_fn=mapping).sample()


def test_a_four_value_step_is_refused():
    class Old(Countdown):
        def step(self, actions):
            return super().step(actions)[:4]

    with pytest.raises(UserError, match="returns four values"):
        RolloutWorker(lambda: Old({"a": 2, "b": 3}), RandomPolicy()).sample()
