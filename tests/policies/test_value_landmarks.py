import numpy as np
import pytest
from toys import Straight, plane

from hrl_rollout import Batch, RolloutWorker
from hrl_rollout.core.errors import UserError
from hrl_rollout.policies.value_landmarks import ValueLandmarkPolicy, steps_from_values


def test_values_become_the_steps_that_they_stand_for():
    assert steps_from_values(np.array([0.3, 0, -1, -1.5, -1.75]), 0.5) == pytest.approx([1, 1, 2, 3, 4])
    assert steps_from_values(np.array([0.3, -2.0]), 1) == pytest.approx([1, 3])


class BesideAWall(Straight):
    """Knows that to cross y = 0 left of x = 4, it has to walk round."""

    gamma = 1

    def act(self, situation):
        here, there = situation.achieved, situation.goal
        direct, *legs = (np.linalg.norm(a - b, axis=1) for a, b in ((here, there), (here, [4, 0]), (there, [4, 0])))
        return super().act(situation)._replace(q=-np.where(here[:, 1] * there[:, 1] < 0, sum(legs), direct))


def around_the_wall(child):
    """Out along one side of the wall and back along the other, a little further from it than a spacing of 0.5."""
    policy = ValueLandmarkPolicy(child, lookahead=2)
    worker = RolloutWorker(plane(), policy)
    path = np.concatenate([np.linspace((0, -0.5), (4, -0.5), 30), np.linspace((4, 0.1), (0, 0.1), 30)])
    states = np.tile(path, 2).astype(np.float32)
    policy._add_moves(Batch({"obs": states[:-1], "new_obs": states[1:]}))
    return worker


def test_a_point_belongs_to_a_landmark_on_its_own_side_of_a_wall():
    policy = around_the_wall(BesideAWall(horizon=3)).policy
    state = np.float32([[1, -0.05, 1, -0.05]])
    assert policy.graph.nodes[policy.graph.nearest(state[:, 2:])[1], 1] > 0
    assert policy.graph.nodes[policy._landmarks_of(state), 1] < 0
    assert policy.graph.nodes[policy._landmarks_to(state[:, 2:]), 1] < 0


def test_a_child_without_values_is_refused():
    with pytest.raises(UserError, match="child with a critic"):
        around_the_wall(Straight(horizon=3))
