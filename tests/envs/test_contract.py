"""One suite for both implementations of the environment protocol."""

import numpy as np
import pytest
from toys import Straight, plane

from hrl_rollout import RolloutWorker
from hrl_rollout.core.environment import Directive, Ending, Environment

ALL = np.arange(3)
LIMIT = 6


@pytest.fixture(params=["EnvPool", "SubgoalEnv"])
def make(request):
    def build(**kwargs):
        policy = Straight(Straight(horizon=2)) if request.param == "SubgoalEnv" else Straight()
        env = RolloutWorker(plane(LIMIT, **kwargs), policy, rollout_batch_size=3).env
        assert type(env).__name__ == request.param
        return env

    return build


def step(env, slots, action=1.0):
    slots = np.asarray(slots)
    return env.step(slots, np.full((len(slots), 2), action, np.float32), Directive(np.zeros(len(slots), bool)))


def test_it_is_an_environment_with_one_row_per_slot(make):
    env = make()
    assert isinstance(env, Environment)
    assert env.reset(ALL, [1, 2, 3]).state.shape == (3, 4)
    result = step(env, [0, 2])
    assert all(len(column) == 2 for column in result[:-1])
    assert (result.steps >= 1).all()


def test_an_episode_depends_on_its_seed_alone(make):
    env = make()
    first = env.reset(ALL, [7, 8, 7])
    np.testing.assert_equal(first.state[0], first.state[2])
    assert (first.state[0] != first.state[1]).all()
    step(env, ALL)
    np.testing.assert_equal(env.reset(np.array([1]), [7]).goal[0], first.goal[0])


def test_slots_left_out_do_not_move(make):
    busy, idle = make(), make()
    for env in (busy, idle):
        env.reset(ALL, [1, 2, 3])
    step(busy, [0, 2])
    busy.reset(np.array([0]), [9])
    np.testing.assert_equal(step(busy, [1]), step(idle, [1]))


def test_steps_and_rewards_add_up_to_the_time_limit(make):
    env = make(goal=[50, 50])
    env.reset(ALL, [1, 2, 3])
    results = [step(env, [1], -1)]
    while results[-1].ending[0] < Ending.TRUNCATED:
        results.append(step(env, [1], -1))
    assert results[-1].ending[0] == Ending.TRUNCATED
    assert sum(result.steps[0] for result in results) == LIMIT == -sum(result.reward[0] for result in results)


def test_arrival_terminates(make):
    env = make(start=[0, 0], goal=[1, 1], success_key="success")
    env.reset(ALL, [1, 2, 3])
    result = step(env, ALL)
    assert result.success.all()
    assert (result.ending == Ending.TERMINATED).all()


def test_results_outlive_an_environment_that_reuses_its_arrays(make):
    env = make(reuses_arrays=True, start=[-9, -9])
    start = env.reset(ALL, [1, 2, 3])
    first = step(env, ALL)
    kept = first.state.copy()
    step(env, ALL)
    assert (start.state == -9).all()
    np.testing.assert_equal(first.state, kept)
