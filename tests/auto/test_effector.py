"""A goal's objects and their effector are found from the outside."""

import gymnasium
import numpy as np
import pytest
from habits import Sound, plane
from walled import ANYWHERE, LEFT, RIGHT, Rink, WalledMagnet

from hrl_rollout.auto.effector import Manipulation, find_manipulation
from hrl_rollout.auto.rules import choose
from hrl_rollout.auto.survey import _Walks, survey
from hrl_rollout.config.env_settings import EnvSettings
from hrl_rollout.envs.contract.adapter import describe


class Crates(Sound):
    """The cart drags any crate that it touches. `shown` names the pairs that make up the observation."""

    def __init__(self, shown=("cart",), crates=1, unit=1.0, inertia=0.0):
        self.shown, self.count, self.unit, self.inertia = shown, crates, unit, inertia
        seen, goal = (plane(2 * pairs, bound=np.inf) for pairs in (len(shown), crates))
        self.observation_space = gymnasium.spaces.Dict(observation=seen, achieved_goal=goal, desired_goal=goal)

    def compute_reward(self, achieved, desired, info):
        pairs = (np.reshape(goal, (*goal.shape[:-1], -1, 2)) / self.unit for goal in (achieved, desired))
        return self.near(*pairs).all(-1) - 1.0

    def reset(self, *, seed=None, options=None):
        gymnasium.Env.reset(self, seed=seed)
        self.crates, self.marks = self.np_random.uniform(-0.7, 0.7, (2, self.count, 2))
        self.cart = self.before = self.drone = self.np_random.uniform(-0.7, 0.7, 2)
        self.speed = np.zeros(2)
        return self.seen(), {}

    def step(self, action):
        self.speed = self.inertia * self.speed + (1 - self.inertia) * 0.08 * action
        self.crates = self.crates + self.speed * self.near(self.cart, self.crates)[:, None]
        self.before, self.cart, self.drone = self.cart, self.cart + self.speed, self.drone - 0.1 * action[::-1]
        seen = self.seen()
        return seen, float(self.compute_reward(seen["achieved_goal"], seen["desired_goal"], {})), False, False, {}

    def seen(self):
        pairs = vars(self) | {"gap": self.crates[0] - self.cart, "crate": self.crates[0]}
        seen = {"observation": [pairs[name] for name in self.shown], "achieved_goal": self.crates}
        return {key: self.unit * np.ravel(value) for key, value in (seen | {"desired_goal": self.marks}).items()}


def found(env):
    walk = _Walks(env, describe(env)[0])
    manipulation = find_manipulation(walk, walk.task)
    assert walk.steps <= 5000
    return manipulation._replace(stride=0.0, own=(), touch=None)


@pytest.mark.parametrize("kind", [{}, {"unit": 1000}, {"unit": 0.001}, {"inertia": 0.9}], ids=str)
def test_the_effector_is_told_from_its_last_frame_its_speed_its_gap_and_another_body(kind):
    assert found(Crates(("before", "speed", "drone", "gap", "cart"), **kind)) == Manipulation(((10, 11),), (8, 9))


def test_the_effectors_own_observations_leave_out_what_is_measured_from_it():
    walk = _Walks(env := Crates(("gap", "cart", "crate", "speed")), describe(env)[0])
    manipulation = find_manipulation(walk, walk.task)
    assert 0 < manipulation.touch < 1  # a crate follows within one tolerance
    assert manipulation.own == (2, 3, 6, 7)
    assert 0.5 < manipulation.stride * walk.task.goal_space.tolerance / 0.08 < 2**0.5  # of a full push along each axis


def test_an_arm_s_settings_follow_its_touch_and_its_stride():
    measured = survey(gymnasium.wrappers.TimeLimit(Crates(), 50))
    tolerance = measured.task.goal_space.tolerance

    def chosen(key, **facts):
        choices = choose(measured._replace(**facts), repeat=1)
        return {name: value for each in choices for name, value in each.settings.items()}.get(f"levels.0.{key}")

    assert chosen("goal.gap_tolerance", touch=0.9) is None
    assert chosen("goal.gap_tolerance", touch=0.1) == pytest.approx(0.5 * tolerance, rel=0.05)
    assert chosen("options.max_offset", effector_stride=1, distance=6) is None
    assert chosen("options.max_offset", effector_stride=0.5, distance=6) == pytest.approx(4 * tolerance, rel=0.05)
    assert [chosen("learner.action_l2", effector_stride=stride) for stride in (0.2, 2, 20)] == [0.04, 0.4, 1]


def test_each_crate_is_an_object():
    assert found(Crates(crates=3)) == Manipulation(((2, 3), (4, 5), (6, 7)), (0, 1))


def test_there_is_no_effector_where_the_observation_lacks_it():
    assert found(Crates(("drone", "speed"))) == Manipulation(((4, 5),), None)


def test_a_goal_that_actions_move_has_no_object():
    assert found(Sound()) == Manipulation()


def test_fetch_s_gripper_is_found():
    assert found(EnvSettings(id="FetchPush-v4").make()) == Manipulation(((25, 26, 27),), (0, 1, 2))


@pytest.mark.parametrize(
    "sides", [(LEFT, RIGHT, RIGHT), (LEFT, LEFT, RIGHT), [ANYWHERE] * 3], ids=["puck", "goal", "any"]
)
def test_a_wall_is_found_before_an_object_or_before_its_goal(sides):
    _, effector, walls, *_ = found(gymnasium.wrappers.TimeLimit(WalledMagnet(sides), 100))
    assert (effector, walls.speed) == ((0, 1), pytest.approx(1, abs=0.2))  # a step is 0.1, and so is the tolerance


class ShortArm(WalledMagnet):
    def in_wall(self, point):
        return point[0] > -0.2 and self.hand[0] <= -0.2

    def place(self, side):
        return self.np_random.uniform(*side)


def test_the_end_of_an_arms_reach_is_no_wall():
    assert found(ShortArm((LEFT, LEFT, RIGHT))) == Manipulation(((4, 5),), (0, 1), None)


class VelocityFirst(Rink):
    def observe(self):
        return {key: np.roll(value, 2) for key, value in super().observe().items()}


def test_a_position_is_told_from_its_velocity_and_steered_at():
    hall = ("#######", *["#.....#"] * 5, "#######")
    maze, open_hall = (survey(gymnasium.wrappers.TimeLimit(env, 100)) for env in (VelocityFirst(), Rink(hall)))
    assert (maze.position, open_hall.position, open_hall.blocked) == ((2, 3), (0, 1), 0)
    assert maze.blocked > 0.3


class Car(Sound):
    """Its goal is a place and a heading. Reversing with the opposite lock turns it as driving forward does."""

    def __init__(self):
        self.observation_space = gymnasium.spaces.Dict(
            observation=plane(), achieved_goal=plane(4), desired_goal=plane(4)
        )

    def compute_reward(self, achieved, desired, info):
        facing = np.linalg.norm((achieved - desired)[..., 2:], axis=-1) < 0.5
        return (self.near(achieved[..., :2], desired[..., :2]) & facing) - 1.0

    def reset(self, *, seed=None, options=None):
        self.heading = seed
        return super().reset(seed=seed)

    def step(self, action):
        self.heading += 0.2 * action[0] * action[1]
        return super().step(0.2 * action[0] * np.array([np.cos(self.heading), np.sin(self.heading)]))

    def info(self, action):
        return {}

    def seen(self):
        pose = np.array([*self.cart, np.cos(self.heading), np.sin(self.heading)])
        return super().seen() | {"achieved_goal": pose, "desired_goal": np.array([*self.mark, 0, 1])}


def test_a_car_s_heading_is_no_object():
    assert survey(gymnasium.wrappers.TimeLimit(Car(), 30)).passive_dims == ()
    assert found(Car()) == Manipulation()
