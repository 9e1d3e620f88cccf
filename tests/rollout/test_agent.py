import gymnasium
import numpy as np
import pytest
from toys import Plane, plane

from hrl_rollout import ActorCriticPolicy, Batch, RandomPolicy, RolloutWorker
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import GOAL_KEYS
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.pools.pool import EnvPool
from hrl_rollout.rollout.agent import Agent


@pytest.mark.parametrize("sizes", [(3, 2, 2), (2, 2, 3), (4, 1, 1)])
def test_an_observation_of_another_task_is_refused_even_if_its_sizes_add_up(sizes):
    agent = Agent(RolloutWorker(Plane, RandomPolicy()).policy)
    assert agent.act(dict.fromkeys(GOAL_KEYS, np.zeros(2))).shape == (2,)
    with pytest.raises(UserError, match="one observation of 2 values, and goals of 2"):
        agent.act(dict(zip(GOAL_KEYS, map(np.zeros, sizes), strict=True)))


def networks(horizons, **options):
    policy = ActorCriticPolicy(horizon=horizons[-1], hidden=[8], layer_norm=True, **options)
    for horizon in reversed(horizons[:-1]):
        policy = ActorCriticPolicy(policy, horizon=horizon, hidden=[8], subgoal_reach=[3, 3])
    return policy


@pytest.mark.parametrize("repeat", [1, 3])
@pytest.mark.parametrize("horizons", [[None], [None, 3], [None, 2, 3]], ids=len)
@pytest.mark.parametrize("terminates", [False, True])
def test_it_acts_as_the_workers_do_with_networks_and_action_repeat(horizons, repeat, terminates):
    """The time limit of 40 cuts the last repeat short. The worker's slots finish their attempts at different times."""
    make_env, taken, seeds = plane(40, bounds=(0.0, 4.0), terminates=terminates), [], []

    class Watched(gymnasium.Wrapper):
        def reset(self, *, seed=None, options=None):
            self.actions = []
            seeds.append(seed)
            taken.append(self.actions)
            return super().reset(seed=seed)

        def step(self, action):
            self.actions.append(np.array(action))
            return super().step(action)

    task, reward = describe(make_env())
    pool = EnvPool([Watched(make_env()) for _ in range(4)], (task.model_copy(update={"action_repeat": repeat}), reward))
    policy = networks(horizons, octaves=1)
    worker = RolloutWorker(pool, policy, exploit=True, compute_Q=True)
    for level in policy.levels():
        level.weights["actor"] = 2 * level.weights["actor"]  # fresh actors hardly move
    del taken[:], seeds[:]
    batches = worker.generate_rollouts()

    agent, env = Agent(policy, compute_Q=True), make_env()
    assert len(taken) == 4
    for slot, (seed, actions) in enumerate(zip(seeds, taken, strict=True)):
        rows = batches[-1].take(batches[-1]["env_id"] == slot)
        observation, _ = env.reset(seed=seed)
        agent.reset(seed=seed)
        for step, action in enumerate(actions):
            np.testing.assert_allclose(agent.act(observation), action, atol=1e-4)
            np.testing.assert_allclose(agent.goals[-1], rows["goal"][step // repeat], atol=1e-4)
            assert agent.q_values[-1] == pytest.approx(rows["q"][step // repeat], abs=1e-4)
            observation, *_ = env.step(action)
        assert len(np.unique(actions, axis=0)) > 1 or len(actions) <= repeat


def test_it_keeps_nothing_and_goes_on_after_a_policy_has_raised():
    class Moody(RandomPolicy):
        episodes = []

        def act(self, situation):
            self.episodes.append(situation.episodes[0])
            situation.episodes[0].add_extra_batch(Batch({"rewards": [0.0]}), "another agent's")
            if len(self.episodes) == 3:
                raise ZeroDivisionError
            return super().act(situation)

    agent, observation = Agent(RolloutWorker(Plane, Moody()).policy), dict.fromkeys(GOAL_KEYS, np.zeros(2))
    agent.act(observation), agent.act(observation)
    with pytest.raises(ZeroDivisionError):
        agent.act(observation)
    agent.act(observation), agent.act(observation)
    assert len(Moody.episodes[-1].extra_batches) == 1  # of the step under way
