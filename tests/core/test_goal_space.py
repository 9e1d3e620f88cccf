import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hrl_rollout import GoalGroup, GoalSpace
from hrl_rollout.core.actions import ActionSpace
from hrl_rollout.core.errors import UserError


def space(*groups):
    size = sum(len(group.dims) for group in groups)
    return GoalSpace(dims=tuple(range(size)), low=(-9,) * size, high=(9,) * size, groups=groups)


PAIR_AND_ANGLE = space(GoalGroup(dims=(0, 1), tolerance=0.5), GoalGroup(dims=(2,), tolerance=0.1, metric="angle"))
vectors = arrays(float, 3, elements=st.floats(-9, 9))


def test_every_group_must_be_met_by_its_own_metric():
    goals = np.array([[0.3, 0.3, 0], [0.4, 0.4, 0], [0, 0, 0.2], [0, 0, 2 * np.pi - 0.05]])
    assert PAIR_AND_ANGLE.met(np.zeros((4, 3)), goals).tolist() == [True, False, False, True]


def test_a_quaternion_equals_its_negative():
    turns = space(GoalGroup(dims=(0, 1, 2, 3), tolerance=0.1, metric="quaternion"))
    goals = np.array([[-1, 0, 0, 0], [np.cos(0.04), np.sin(0.04), 0, 0], [np.cos(0.06), np.sin(0.06), 0, 0]])
    assert turns.met(np.array([1.0, 0, 0, 0]), goals).tolist() == [True, True, False]


@given(vectors, vectors, arrays(bool, 3))
def test_a_mask_only_ever_makes_a_goal_easier(achieved, goal, mask):
    assert PAIR_AND_ANGLE.met(achieved, goal, mask) >= PAIR_AND_ANGLE.met(achieved, goal)
    assert PAIR_AND_ANGLE.met(achieved, np.where(mask, achieved, goal), mask)


@given(arrays(float, 2, elements=st.floats(-1, 1)))
def test_unit_actions_survive_any_bounds(unit):
    actions = ActionSpace(low=(10, -0.002), high=(500, 0.001))
    np.testing.assert_allclose(actions.to_unit(actions.from_unit(unit)), unit, atol=1e-5)


def test_groups_must_cover_the_goal():
    with pytest.raises(UserError, match="each of the dimensions 0 to 1 once"):
        GoalSpace.parse({"dims": [0, 1], "low": [0, 0], "high": [1, 1], "groups": [{"dims": [0], "tolerance": 1}]})
