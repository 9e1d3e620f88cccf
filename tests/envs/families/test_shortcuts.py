import gymnasium
import numpy as np
import pytest

from hrl_rollout.envs.families.making import make_env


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


def test_the_point_mazes_shortcut_changes_no_bit_at_walls_and_top_speed():
    fast, stock = make_env("PointMaze_Large-v3"), gymnasium.make("PointMaze_Large-v3", disable_env_checker=True)
    assert "step" in vars(fast.unwrapped.point_env)
    rng, top_speed, contacts = np.random.default_rng(0), 0, 0
    for seed in range(2):
        np.testing.assert_equal(fast.reset(seed=seed), stock.reset(seed=seed))
        for action in rng.uniform(-1.5, 1.5, (10, 2)).astype(np.float32).repeat(60, 0):
            np.testing.assert_equal(outcome := fast.step(action), stock.step(action))
            top_speed = max(top_speed, abs(outcome[0]["observation"][2:]).max())
            contacts += stock.unwrapped.point_env.data.ncon > 0
    assert top_speed > 5
    assert contacts > 10
