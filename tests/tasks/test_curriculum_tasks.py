"""The tasks on which hindsight alone fails."""

from itertools import pairwise

import numpy as np
import pytest

from hrl_rollout.core.errors import UserError
from hrl_rollout.envs.families.making import make_env
from hrl_rollout.tasks.thin_maze import ThinMazeEnv, slide

# Two cells by two, in the shape of a ∩: the only inner wall parts (0, 0) from (1, 0).
DOORS = {(0, 0): [(0, 1)], (0, 1): [(0, 0), (1, 1)], (1, 1): [(0, 1), (1, 0)], (1, 0): [(1, 1)]}


@pytest.mark.parametrize(
    ("start", "move", "end"),
    [
        ([0.5, 0.5], [0.9, 0.2], [0.99, 0.7]),  # slides along the wall
        ([0.5, 0.9], [0.9, 0.5], [1.4, 1.4]),  # passes the wall's end
        ([0.9, 0.5], [0.5, 0.9], [0.99, 1.4]),  # meets the wall before its end
        ([0.5, 0.5], [-0.9, -0.9], [0.01, 0.01]),
    ],
)
def test_moves_by_hand(start, move, end):
    assert slide(DOORS, start, move) == pytest.approx(end)


@pytest.mark.parametrize(("size", "seed"), [(3, 0), (10, 0), (10, 1), (30, 2)])
def test_a_maze_is_a_tree_whose_long_route_can_be_walked_in_time(size, seed):
    env = ThinMazeEnv(size, seed)
    assert sum(map(len, env.doors.values())) == 2 * (size**2 - 1)
    assert len(env.route) >= 3 * size - 2
    assert env.doors == ThinMazeEnv(size, seed).doors != ThinMazeEnv(size, seed + 1).doors
    observation, ahead = env.reset(seed=0)[0], [*np.add(env.route[1:-1], 0.5), env.goal]
    terminated = truncated = False
    while not (terminated or truncated):
        if len(ahead) > 1 and abs(ahead[0] - observation["achieved_goal"]).max() < 0.45:
            ahead.pop(0)
        observation, _, terminated, truncated, _ = env.step(ahead[0] - observation["achieved_goal"])
    assert terminated


def test_random_moves_never_pass_a_wall_and_end_at_the_time_limit():
    env, rng = ThinMazeEnv(min_route=0), np.random.default_rng(0)
    env.reset(seed=0)
    steps = [env.step(rng.uniform(-2, 2, 2)) for _ in range(2000)]
    assert [step[3] for step in steps].index(True) == 49
    for cell, then in pairwise(tuple(step[0]["achieved_goal"].astype(int).tolist()) for step in steps):
        assert any(then in env.doors[between] for between in [cell, *env.doors[cell]])


@pytest.mark.parametrize(("kwargs", "cause"), [({"size": 31}, "3 to 30"), ({"size": 3, "min_route": 10}, "min_route")])
def test_a_maze_that_cannot_be_made_is_refused(kwargs, cause):
    with pytest.raises(UserError, match=cause):
        make_env("ThinMaze-v0", kwargs)


def test_every_goal_of_pick_in_air_is_high_above_the_block():
    with make_env("PickInAir-v0") as env:
        starts = [env.reset(seed=seed)[0] for seed in range(30)]
    heights = [start["desired_goal"][2] - start["achieved_goal"][2] for start in starts]
    assert 0.199 < min(heights) < 0.25
    assert 0.4 < max(heights) < 0.451
