"""The maze that is drawn anew for each episode."""

import numpy as np
import pytest

from hrl_rollout.tasks.changing_maze import MAX_MOVE, RANGE, ChangingMazeEnv


def test_rays_end_at_walls_and_pass_through_doors():
    env = ChangingMazeEnv()
    env.build({((1, y), (2, y)) for y in (0, 1, 3)})  # along x = 2, with a door from y = 2 to 3
    env._position = [1.0, 1.5]
    rays = env.step(np.zeros(2))[0]["observation"][2:]
    slant = np.cos(np.radians(11.25))
    np.testing.assert_allclose(rays[[0, 1, 7, 11]], [1 / slant, RANGE, 1 / slant, 1.5 / slant])


def test_a_wall_stops_the_point_and_a_door_does_not():
    env = ChangingMazeEnv()
    env.build({((1, 0), (2, 0))})
    for y, x in ((0.5, 1.99), (1.5, 2.25)):
        env._position = [1.5, y]
        np.testing.assert_allclose(env.step(np.array([1, 0]))[0]["achieved_goal"], [x, y])


def test_each_seed_has_a_layout_of_its_own_with_one_door_between_neighbouring_rooms():
    env, layouts = ChangingMazeEnv(), set()
    for seed in range(200):
        env.reset(seed=seed)
        layouts.add(frozenset(env.walls))
    assert len(layouts) == 200
    assert {len(walls) for walls in layouts} == {4 * 9 - 12}


def test_steering_straight_fails_in_most_episodes():
    env, arrivals = ChangingMazeEnv(), 0
    for seed in range(100):
        seen, arrived, late = env.reset(seed=seed)[0], False, False
        while not (arrived or late):
            push = (seen["desired_goal"] - seen["achieved_goal"]) / MAX_MOVE
            seen, _, arrived, late, _ = env.step(push / max(np.abs(push).max(), 1))
        arrivals += arrived
    assert 20 < arrivals < 50


def test_it_is_drawn_and_refuses_a_single_room():
    env = ChangingMazeEnv(rooms=2, render_mode="rgb_array")
    env.reset(seed=0)
    assert env.render().shape == (194, 194, 3)
    with pytest.raises(ValueError, match="rooms must be a whole number from 2 to 10"):
        ChangingMazeEnv(rooms=1)
