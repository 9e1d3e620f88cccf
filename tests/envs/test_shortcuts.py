import gymnasium
import numpy as np
import pytest

from hrl_rollout.envs.making import make_env


@pytest.mark.parametrize(
    "env_id", ["FetchReach-v4", "FetchPush-v4", "FetchPickAndPlace-v4", "FetchSlide-v4", "HandReach-v3"]
)
def test_shortcuts_change_no_bit(env_id):
    fast, stock = make_env(env_id), gymnasium.make(env_id)
    assert fast.unwrapped._utils.robot_get_obs is not stock.unwrapped._utils.robot_get_obs
    np.testing.assert_equal(fast.reset(seed=3), stock.reset(seed=3))
    stock.action_space.seed(0)
    for _ in range(50):
        action = stock.action_space.sample()
        np.testing.assert_equal(fast.step(action.copy()), stock.step(action.copy()))
