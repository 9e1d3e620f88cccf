"""The block is in the ant's way, and the ant can move it."""

import numpy as np

from hrl_rollout.tasks.ant import AntReacherEnv
from hrl_rollout.tasks.ant_push import AntPushEnv


def drag(env, force, steps):
    """Pull the ant, which floats, with a force that its legs can match. Returns its xy, the block's, and success."""
    env.model.opt.gravity[:] = 0
    env.data.qvel[:] = 0
    env.model.dof_damping[:2] = 1.0
    env.model.dof_damping[2:6] = 1000.0  # or it would climb, or tumble
    env.data.qfrc_applied[:2] = force
    steps = [env.step(np.zeros(8)) for _ in range(steps)]
    observation = steps[-1][0]["observation"]
    return observation[:2], observation[29:], any(step[2] for step in steps)


def started(x, y):
    env = AntPushEnv()
    env.reset(seed=0)
    env.data.qpos[:3], env.goal = (x, y, 0.7), np.array([0, 4, 0.6])
    return env


def test_pushing_straight_on_shuts_the_goal_in():
    ant, block, arrived = drag(started(0, -4), (0, 2), 60)
    assert block[1] > 4
    assert ant[1] < 2.2
    assert not arrived


def test_pushing_from_the_west_opens_the_way():
    env = started(-4, 0)
    _, block, _ = drag(env, (2, 0), 45)
    assert block[0] > 3.9
    assert abs(block[1]) < 0.3
    env.data.qpos[:2] = 0
    assert drag(env, (0, 1), 30)[2]


def test_the_block_leaves_no_gap_to_squeeze_through():
    env = started(-4, 0)
    env.model.dof_damping[-2:] = 1e6
    assert drag(env, (2, 2), 40)[0][1] < 2


def test_its_own_legs_move_the_block_which_stays_where_it_is_left():
    env = started(0, -2.55)
    for action in np.random.default_rng(0).uniform(-0.7, 0.7, (60, 8)):
        env.step(action)
    env.data.qpos[:2] = (-4, -4)
    left, later = (drag(env, (0, 0), 10)[1] for _ in range(2))
    assert np.linalg.norm(left) > 0.1
    np.testing.assert_allclose(later, left, atol=0.01)


def test_the_observation_is_any_ants_and_then_the_blocks_place():
    plain, own = (task().reset(seed=0)[0]["observation"] for task in (AntReacherEnv, AntPushEnv))
    np.testing.assert_array_equal(own[2:], [*plain[2:], 0, 0])
