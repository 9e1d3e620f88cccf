"""One suite for every implementation of the environment protocol."""

from copy import deepcopy

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from pettingzoo import ParallelEnv
from toys import Straight, plane

from hrl_rollout import RandomPolicy, RolloutWorker
from hrl_rollout.core.environment import Directive, Ending, Environment
from hrl_rollout.envs.pools.noise import NoiseScale, NoisyEnv

ENVS = 3
LIMIT = 6
VECTOR_POOLS = [f"VectorPool-{mode.name}" for mode in AutoresetMode]
WITH_GOALS = ["EnvPool", "SubgoalEnv", "NoisyEnv"]
STEPPED_APART = [*WITH_GOALS, "MultiAgentPool"]  # a vector environment moves all its copies, and seeds them together
every_kind = pytest.mark.parametrize("kind", [*STEPPED_APART, *VECTOR_POOLS])


def without_goals(make_env):
    env = make_env()
    return gymnasium.wrappers.TransformObservation(
        env, lambda seen: seen["observation"], env.observation_space["observation"]
    )


class Pair(ParallelEnv):
    """Two agents, each on a plane of its own."""

    metadata = {}
    possible_agents = ["a", "b"]

    def __init__(self, make_env):
        self.planes = {agent: without_goals(make_env) for agent in self.possible_agents}

    def observation_space(self, agent):
        return self.planes[agent].observation_space

    def action_space(self, agent):
        return self.planes[agent].action_space

    def reset(self, seed=None, options=None):
        return by_field({agent: env.reset(seed=seed) for agent, env in self.planes.items()})

    def step(self, actions):
        return by_field({agent: self.planes[agent].step(action) for agent, action in actions.items()})


def by_field(results):
    return tuple(dict(zip(results, field, strict=True)) for field in zip(*results.values(), strict=True))


def make(kind, **kwargs):
    name, _, mode = kind.partition("-")
    one, policy = plane(LIMIT, **kwargs), Straight(Straight(horizon=2)) if name == "SubgoalEnv" else RandomPolicy()
    make_env = {
        "MultiAgentPool": lambda: Pair(one),
        "VectorPool": lambda: SyncVectorEnv(
            [lambda: without_goals(one)] * ENVS, copy=False, autoreset_mode=AutoresetMode[mode]
        ),
    }.get(name, one)
    env = RolloutWorker(make_env, policy, rollout_batch_size=ENVS).env
    if name == "NoisyEnv":
        scale = NoiseScale(0.01, 4)
        scale.observe(np.float32([[0] * 4, [2] * 4]))
        env = NoisyEnv(env, scale)
    assert type(env).__name__ == name
    return env


def slots_of(env, copies):
    agents = len(env.tasks)
    return np.array([copy * agents + agent for copy in copies for agent in range(agents)])


def reset(env, seeds=(1, 2, 3), copies=range(ENVS)):
    return env.reset(slots_of(env, copies), np.repeat(seeds, len(env.tasks)).tolist())


def step(env, copies=range(ENVS), action=1.0):
    slots = slots_of(env, copies)
    return env.step(slots, np.full((len(slots), 2), action, np.float32), Directive(np.zeros(len(slots), bool)))


@every_kind
def test_it_is_an_environment_with_one_row_per_slot(kind):
    env = make(kind)
    assert isinstance(env, Environment)
    assert env.num_envs == ENVS
    task, agents = next(iter(env.tasks.values())), len(env.tasks)
    start = reset(env)
    assert start.slots.tolist() == list(range(ENVS * agents))
    result = step(env, [0, 2])
    for record, rows in ((start, ENVS * agents), (result, 2 * agents)):
        assert (record.state.shape, record.state.dtype) == ((rows, task.state_size), np.float32)
        assert record.goal.shape == (rows, task.goal_space.size)
        assert len(record.raw) == rows
    columns = result._asdict()
    facts = columns.pop("facts")
    assert {len(column) for column in [*columns.values(), *facts.values()]} == {2 * agents}
    assert result.success.dtype == result.reached.dtype == bool
    assert (result.steps.reshape(2, agents).sum(1) >= 1).all()


@every_kind
def test_the_same_seeds_give_the_same_episodes_whatever_came_before(kind):
    env = make(kind)
    first = deepcopy((reset(env).state, step(env).state))
    assert (reset(env, [4, 5, 6]).state != first[0]).all()
    step(env)
    np.testing.assert_equal((reset(env).state, step(env).state), first)


@pytest.mark.parametrize("kind", STEPPED_APART)
def test_an_episode_depends_on_its_seed_alone(kind):
    env = make(kind)
    first = reset(env, [7, 8, 7])
    states = first.state.reshape(ENVS, -1)
    np.testing.assert_equal(states[0], states[2])
    assert (states[0] != states[1]).all()
    step(env)
    again = reset(env, [7], [1])
    np.testing.assert_equal(again.state.ravel(), states[0])
    np.testing.assert_equal(again.goal[0], first.goal[0])


@pytest.mark.parametrize("kind", STEPPED_APART)
def test_slots_left_out_do_not_move(kind):
    busy, idle = make(kind), make(kind)
    for env in (busy, idle):
        reset(env)
    step(busy, [0, 2])
    reset(busy, [9], [0])
    np.testing.assert_equal(step(busy, [1]), step(idle, [1]))


@every_kind
def test_steps_and_rewards_add_up_to_the_time_limit(kind):
    env = make(kind, goal=[50, 50])
    reset(env)
    results = [step(env, [1], -1)]
    while results[-1].ending[0] < Ending.TRUNCATED:
        results.append(step(env, [1], -1))
    assert (results[-1].ending == Ending.TRUNCATED).all()
    assert sum(result.steps.sum() for result in results) == LIMIT
    assert (sum(result.reward for result in results) == -LIMIT).all()
    assert not any(result.success.any() for result in results)


@every_kind
def test_a_terminal_step_gives_the_last_state_and_the_next_episode_its_first(kind):
    env = make(kind, start=[0, 0], goal=[1, 1], terminates=True)
    reset(env)
    result = step(env)
    assert (result.ending == Ending.TERMINATED).all()
    assert all(info["is_success"] for info in result.infos)
    np.testing.assert_allclose(result.state, 1, atol=0.1)
    np.testing.assert_allclose(reset(env).state, 0, atol=0.1)


@pytest.mark.parametrize("kind", [*WITH_GOALS, *VECTOR_POOLS])  # many agents have no common success
def test_success_is_the_simulators_own(kind):
    env = make(kind, start=[0, 0], goal=[1, 1])
    reset(env)
    assert step(env).success.all()
    assert not step(env, action=-1).success.any()


@pytest.mark.parametrize("kind", WITH_GOALS)
def test_arrival_terminates(kind):
    env = make(kind, start=[0, 0], goal=[1, 1], success_key="success")
    reset(env)
    result = step(env)
    assert result.success.all()
    assert (result.ending == Ending.TERMINATED).all()


@every_kind
def test_results_outlive_an_environment_that_reuses_its_arrays(kind):
    env = make(kind, reuses_arrays=True, start=[-9, -9])
    start = reset(env)
    first = step(env)
    kept = first.state.copy()
    assert (step(env).state != kept).all()
    np.testing.assert_allclose(start.state, -9, atol=0.1)
    np.testing.assert_equal(first.state, kept)


@every_kind
def test_closing_closes_every_simulator(kind, monkeypatch):
    env, closed = make(kind), []
    simulators = env.get_sub_environments()
    assert len(simulators) == (1 if kind in VECTOR_POOLS else ENVS)
    for simulator in simulators:
        monkeypatch.setattr(simulator, "close", lambda simulator=simulator: closed.append(simulator))
    env.close()
    assert closed == list(simulators)
