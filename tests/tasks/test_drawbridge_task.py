import gymnasium
import numpy as np
import pytest

from hrl_rollout import tasks

tasks.register()


def voyage(wait):
    """The states of a ship that hoists its sail after so many steps, until it arrives."""
    env, states, ended = gymnasium.make("Drawbridge-v0"), [], False
    env.reset(seed=0)
    while not ended:
        observation, _, ended, late, _ = env.step(np.float32([len(states) >= wait]))
        assert not late
        states.append(observation["observation"])
    return np.array(states)


def test_the_sail_rises_and_pulls_at_the_published_rates():
    position, speed, sail, time = voyage(0)[2]
    assert (sail, time) == pytest.approx((0.09, 0.003))
    assert 0.03 * speed == pytest.approx(1e-4 * (0.03 + 0.06 + 0.09))
    assert position == pytest.approx(1e-4 * (0.03 + 0.09))


def test_the_closed_bridge_throws_a_ship_back_at_a_tenth_of_its_speed():
    speed = voyage(0)[:, 1]
    hit = np.argmax(speed < 0)
    assert speed[hit] == pytest.approx(-0.1 * speed[hit - 1], rel=0.01)


def test_a_ship_that_waits_arrives_before_one_that_sets_out_at_once():
    assert len(voyage(255)) < len(voyage(0)) - 100
    assert voyage(255)[:, 1].min() == 0
