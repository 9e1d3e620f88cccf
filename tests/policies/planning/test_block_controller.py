import gymnasium
import numpy as np
import pytest

from hrl_rollout import RolloutWorker
from hrl_rollout.core.errors import UserError
from hrl_rollout.policies.planning.block_controller import BlockController


def controller_for(task):
    worker = RolloutWorker(lambda: gymnasium.make(task), BlockController(close_up=0.04))
    worker.close()
    return worker.policy


def in_order(blocks, order):
    """A state and a goal, from 7 triples for each block: five observed, one achieved and one desired."""
    position, relative, angles, velocity, spin, achieved, desired = (part[order].ravel() for part in blocks)
    gripper = np.ones(3)
    state = [gripper, position, relative, [0, 0], angles, velocity, spin, np.zeros(5), gripper, achieved]
    return np.concatenate(state), np.concatenate([gripper, desired])


def test_it_sees_the_two_nearest_blocks_however_they_are_numbered():
    features = controller_for("TowerBuild-gripper_above-o3-h3-3-v0").features
    blocks = np.random.default_rng(0).random((7, 3, 3))
    blocks[1] += [[0], [1], [2]]  # ever further from the gripper
    seen = features(*in_order(blocks, [0, 1, 2]))
    np.testing.assert_array_equal(features(*in_order(blocks, [2, 0, 1])), seen)
    blocks[:, 2] += 0.1
    np.testing.assert_array_equal(features(*in_order(blocks, [0, 1, 2])), seen)
    blocks[6, 1] += 0.1
    assert (features(*in_order(blocks, [0, 1, 2])) != seen).any()


@pytest.mark.parametrize("task", ["PendulumGoal-v0", "TowerBuild-gripper_none-o1-h1-1-v0"])
def test_other_tasks_are_refused(task):
    with pytest.raises(UserError, match="for TowerBuild tasks"):
        controller_for(task)
