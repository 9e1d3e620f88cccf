import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hrl_rollout import ActorCriticPolicy, GoalGroup, GoalSpace
from hrl_rollout.core.actions import ActionSpace
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import Task

FRAME = {"orientation": 1, "vectors": [5]}


def walker(body_frame=FRAME, goal_size=2):
    """A state is [height, quaternion, velocity, position]."""
    dims = range(goal_size)
    space = GoalSpace(
        dims=[8 + dim for dim in dims],
        low=[-9] * goal_size,
        high=[9] * goal_size,
        groups=[GoalGroup(dims=dims, tolerance=1)],
    )
    policy = ActorCriticPolicy(see_goal=False, body_frame=body_frame)
    task = Task(observation_size=8, actions=ActionSpace(low=[-1], high=[1]), goal_space=space)
    policy.bind(task, np.random.default_rng(0))
    return policy


@given(heading=st.floats(-7, 7), tilt=st.tuples(st.floats(-1, 1), st.floats(-1, 1)), sign=st.sampled_from([-1, 1]))
def test_turning_the_whole_scene_changes_nothing_that_the_networks_see(heading, tilt, sign):
    turn, body = Rotation.from_rotvec([0, 0, heading]), Rotation.from_rotvec([*tilt, 0])
    velocity, position, goal = turn.apply([[1, 2, 3], [4, 5, 0], [7, 4, 0]])
    state = np.float32([[0.5, *sign * np.roll((turn * body).as_quat(), 1), *velocity, *position[:2]]])
    before = state.copy()
    seen = walker().features(state, np.float32([goal[:2]]))
    assert seen[0] == pytest.approx([0.5, *np.roll(body.as_quat(), 1), 1, 2, 3, 3, -1], abs=1e-4)
    assert np.array_equal(state, before)


@pytest.mark.parametrize(
    ("body_frame", "goal_size", "message"),
    [
        ({"orientation": 5}, 2, "within the 8 observations"),
        ({"orientation": 1, "vectors": [7]}, 2, "within the 8 observations"),
        (FRAME, 1, "start with x and y"),
    ],
)
def test_a_frame_that_does_not_fit_is_refused(body_frame, goal_size, message):
    with pytest.raises(UserError, match=message):
        walker(body_frame, goal_size)


@given(heading=st.floats(-7, 7), angle=st.floats(-3, 3))
def test_tilt_is_one_less_the_cosine_of_the_angle_from_upright_whatever_the_heading(heading, angle):
    quaternion = Rotation.from_euler("xz", [angle, heading]).as_quat()[[3, 0, 1, 2]]
    tilt = walker().options.body_frame.tilt(np.r_[0, quaternion, np.zeros(5)])
    assert tilt == pytest.approx(1 - np.cos(angle), abs=1e-9)
