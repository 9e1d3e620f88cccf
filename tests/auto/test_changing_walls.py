"""`auto` tells walls that change between episodes from walls that stay."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from hrl_rollout.auto.layouts import ChangingWalls, _Bump, _bump, _is_passed, _trail, find_changing_walls
from hrl_rollout.auto.rules import choose
from hrl_rollout.auto.survey import Survey, _Walks
from hrl_rollout.config.reading import explained_config
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.families.making import make_env


class Depot(gymnasium.Env):
    """A cart with momentum among thick, slanted shelves, which stop it dead. It feels only whether it touches one.

    Lengths are in centimetres. With a `layout`, the shelves stay.
    """

    def __init__(self, layout=None, car=False, slip=0.0, noise=0.0, portal=False):
        self.layout, self.car, self.slip, self.noise, self.portal = layout, car, slip, noise, portal
        place, rest = (spaces.Box(-np.inf, np.inf, (size,), np.float64) for size in (2, 7))
        self.observation_space = spaces.Dict(observation=rest, achieved_goal=place, desired_goal=place)
        self.action_space = spaces.Box(-1, 1, (2,), np.float32)

    def compute_reward(self, achieved, desired, info):
        return (np.linalg.norm(achieved - desired, axis=-1) < 40) - 1.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        rng = self.np_random if self.layout is None else np.random.default_rng(self.layout)
        self.shelves, self.turns = rng.uniform(-300, 300, (5, 2)) @ [1, 1j], np.exp(1j * rng.uniform(0, np.pi, 5))
        self.place, self.target, self.velocity, self.heading = self.free_place(), self.free_place(), 0j, 1 + 0j
        return self.observe(False), {}

    def free_place(self):
        while self.is_taken(place := self.np_random.uniform(-400, 400, 2) @ [1, 1j]):
            pass
        return place

    def is_taken(self, place):
        own = (place - self.shelves) / self.turns
        return max(abs(place.real), abs(place.imag)) > 400 or ((abs(own.real) < 150) & (abs(own.imag) < 25)).any()

    def step(self, action):
        force = complex(*(action + self.noise * self.np_random.normal(size=2)))
        if self.car:
            self.heading *= np.exp(0.1j * force.imag)
            force = force.real * self.heading
        self.velocity = 0.5 * self.velocity + 10 * force
        if touches := self.is_taken(self.place + self.velocity):
            self.velocity = 0j
        self.place += self.velocity * (self.np_random.random() >= self.slip)
        if self.portal and abs(self.place - 300 - 300j) < 100:
            self.place = self.free_place()
        seen = self.observe(touches)
        reward = float(self.compute_reward(seen["achieved_goal"], seen["desired_goal"], {}))
        return seen, reward, reward == 0, False, {"is_success": reward == 0}

    def observe(self, touches):
        state = np.array([self.place, self.velocity, self.heading, self.target]).view(float)
        return {"observation": np.append(state[:6], touches), "achieved_goal": state[:2], "desired_goal": state[6:]}


gymnasium.register("Depot-v0", Depot, max_episode_steps=150)


def changing_walls(env_id, speed, **kwargs):
    env = make_env(env_id, kwargs)
    task, _ = describe(env)
    return find_changing_walls(_Walks(env, task), task, speed)


def test_a_maze_that_changes_gets_a_flat_agent_with_memory_and_is_told_why():
    config, lines = explained_config("ChangingMaze-v0", [])
    assert ([level.policy for level in config.levels], config.env.history) == (["actor-critic"], 3)
    assert "the walls change between episodes" in lines[1]


@pytest.mark.parametrize("speed", [1, 6])
def test_changing_walls_rule_out_landmarks_and_the_frontier(speed):
    task, _ = describe(make_env("toys:Plane-v0"))
    fixed = Survey(task, 0, 50, speed=speed, longest_stride=speed, distance=20, blocked=1.0)
    for found, maps in ((fixed, True), (fixed._replace(changing_walls=ChangingWalls(20, 10)), False)):
        chosen = {key: value for choice in choose(found) for key, value in choice.settings.items()}
        assert (len(chosen["levels"]) > 1 or "curriculum.name" in chosen) == maps


@pytest.mark.parametrize("kind", [{}, {"car": True}], ids=str)
def test_shelves_that_are_moved_between_episodes_are_noticed(kind):
    assert changing_walls("Depot-v0", 0.5, **kind)


@pytest.mark.parametrize("kind", [{"car": True}, {"slip": 0.3}, {"noise": 0.5}, {"portal": True}], ids=str)
def test_shelves_that_stay_are_not_taken_to_change(kind):
    assert changing_walls("Depot-v0", 0.5, layout=1, **kind) is None


def test_a_bump_is_the_part_of_a_move_that_was_lost_for_good():
    sliding = np.column_stack([[0, 1, *[1.5] * 7], 0.5 * np.arange(9)])
    np.testing.assert_array_equal(_bump(sliding, 0.25), [[1.5, 1], [1, 0]])
    slipping = np.array([[0, 1, 1, 1, 1, 2, 3, 4, 5]]).T
    assert _bump(slipping, 0.25) is None


@pytest.mark.parametrize(
    ("paths", "passed"),
    [
        ([[(-2, 0.3), (0, 0.3), (2, 0.3)], [(2, -0.4), (0, -0.4), (-2, -0.4)]], True),
        ([[(-2, 0), (0, 0), (2, 0)]], True),  # through the very spot, as on a grid
        ([[(-2, 0.3), (0, 0.3), (2, 0.3)], [(-2, 0.6), (0, 0.6), (2, 0.6)]], False),  # round the wall's end
        ([[(-2, 0.7), (0, 0.7), (2, 0.7)], [(-2, -0.7), (0, -0.7), (2, -0.7)]], False),  # past a pillar
        ([[(-2, 0.3), (0, 0.3), (2, 0.9)], [(-2, -0.3), (0, -0.3), (2, -0.9)]], False),  # along a wedge
        ([[(-2, 0), (0, 0)], [(0.1, 0), (2, 0)]], False),  # up to either face of a thin wall
        ([[(-2, 0), (2, 0)]], False),  # by a teleporter
    ],
)
def test_a_wall_was_absent_only_if_trails_cross_it_on_both_sides_of_the_bump(paths, passed):
    trails = np.concatenate([_trail(np.array(path, float)) for path in paths])
    assert _is_passed(_Bump(np.zeros(2), np.array([1.0, 0])), trails) == passed
