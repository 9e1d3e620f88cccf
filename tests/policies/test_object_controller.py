"""One network sees every object in the same form."""

import gymnasium
import magnet  # noqa: F401
import numpy as np
import pytest

from hrl_rollout import load_config
from hrl_rollout.config.goal_settings import GoalSettings
from hrl_rollout.core.errors import UserError
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.policies.object_controller import ObjectController

HAND, PUCKS = np.array([0.1, 0.0]), np.array([[0.9, 0.0], [0.1, 0.2], [0.1, -0.5]])


def controller(pucks=3, **options):
    task = describe(gymnasium.make("Magnet-v0", pucks=pucks))[0]
    gaps = GoalSettings(gaps=np.arange(2 * pucks).reshape(-1, 2).tolist())
    policy = ObjectController(goal_space=gaps.with_gaps(task.goal_space, (0, 1), task, "goal"), **options)
    policy.bind(task, np.random.default_rng(0))
    return policy


def seen(policy, pucks, targets):
    state = np.concatenate([HAND, pucks.ravel(), pucks.ravel()])
    return policy.features(state[None], np.append(targets, pucks - HAND)[None])[0]  # the gaps are masked


def test_the_object_that_must_move_comes_first_and_then_the_nearest():
    targets = PUCKS + np.array([[0, 0.7], [0, 0], [0, 0]])
    own, first, second, _ = np.split(seen(controller(own_observations=[1]), PUCKS, targets), [1, 7, 13])
    assert own == pytest.approx([0])
    assert first == pytest.approx([0.8, 0, 0, 0.7, 0, 0], abs=1e-6)  # its gap, its way to go, and the gap's
    assert second == pytest.approx([0, 0.2, 0, 0, 0, 0], abs=1e-6)


def test_far_objects_and_targets_are_shown_nearer():
    first = seen(controller(max_offset=0.25), PUCKS, PUCKS + np.array([[0, 0.7], [0, 0], [0, 0]]))[:6]
    assert first == pytest.approx([0.25, 0, 0, 0.25, 0, 0], abs=1e-6)


def test_the_order_of_the_objects_makes_no_difference():
    policy, targets, order = controller(), PUCKS + np.array([[0, 0], [0.05, 0], [0.4, 0.4]]), [2, 0, 1]
    assert seen(policy, PUCKS, targets) == pytest.approx(seen(policy, PUCKS[order], targets[order]))


@pytest.mark.parametrize(
    ("settings", "cause"), [({"pucks": 1}, "two objects or more"), ({"own_observations": [8]}, "the 8 observations")]
)
def test_what_it_cannot_work_with_is_named(settings, cause):
    with pytest.raises(UserError, match=cause):
        controller(**settings)


def test_auto_gives_it_the_hand_alone():
    config = load_config("TwoMagnets-v0")
    assert (config.levels[1].policy, config.levels[1].options["own_observations"]) == ("object-controller", [0, 1])
