"""Bit flipping's rules."""

import gymnasium
import numpy as np
import pytest

from hrl_rollout import tasks
from hrl_rollout.tasks.bit_flip import BitFlipEnv


def test_flipping_the_wrong_bits_arrives() -> None:
    env = BitFlipEnv()
    observation, _ = env.reset(seed=0)
    wrong = np.flatnonzero(observation["achieved_goal"] != observation["desired_goal"])
    outcomes = [env.step(bit)[1:3] for bit in wrong]
    assert outcomes == [(-1.0, False)] * (len(wrong) - 1) + [(0.0, True)]


@pytest.mark.parametrize("n_bits", [4, 40])
def test_the_time_limit_follows_n_bits(n_bits: int) -> None:
    tasks.register()
    env = gymnasium.make("BitFlip-v0", n_bits=n_bits)
    for seed in range(2):
        observation, _ = env.reset(seed=seed)
        right_bit = np.argmax(observation["achieved_goal"] == observation["desired_goal"])
        assert [env.step(right_bit)[3] for _ in range(n_bits)] == [False] * (n_bits - 1) + [True]


def test_the_start_is_never_the_goal() -> None:
    env = BitFlipEnv(n_bits=1)
    assert not any(env.reset(seed=seed)[1]["is_success"] for seed in range(30))


@pytest.mark.parametrize("action", [-1, 15, 1.5])
def test_actions_that_name_no_bit_are_refused(action: float) -> None:
    env = BitFlipEnv()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="from 0 to 14"):
        env.step(action)
