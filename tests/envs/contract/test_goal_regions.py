"""A success region need not lie around the desired goal."""

import gymnasium
import numpy as np
import pytest
from habits import Sound
from tiny_runs import finish

from hrl_rollout import Trainer, load_config
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.contract.checker.checkup import check
from hrl_rollout.envs.contract.measuring import region_centre, tolerances_in_words


class Region(Sound):
    """`holds` judges how far the cart is beyond the mark."""

    def __init__(self, holds):
        super().__init__()
        self.holds = holds

    def near(self, achieved, desired):
        return self.holds(achieved - desired)

    def step(self, action):
        seen, reward, terminated, _, info = super().step(action)
        return seen, reward, terminated, self.steps % 25 == 0, info


def bay(over):
    return ((over >= 0) & (over < 0.2)).all(-1)


def beside(over):
    return np.linalg.norm(over - [0.3, 0.2], axis=-1) <= 0.12


gymnasium.register("Beside-v0", lambda: Region(beside), max_episode_steps=25)


@pytest.mark.parametrize(
    ("holds", "centre", "tolerance"),
    [
        (bay, (0.1, 0.1), 0.1),
        (lambda over: ((over >= [-0.05, -0.4]) & (over <= [0.15, 0])).all(-1), (0.05, -0.2), 0.1),
        (lambda over: np.linalg.norm(over - [0.06, -0.08], axis=-1) <= 0.12, (0.06, -0.08), 0.12),
        (lambda over: np.linalg.norm(over, axis=-1) <= 0.12, (), 0.12),
        (beside, (0.3, 0.2), 0.12),
    ],
    ids=["corner", "oblong", "shifted ball", "ball", "ball beside the mark"],
)
def test_a_bounded_region_is_measured_from_its_middle(holds, centre, tolerance):
    space = describe(Region(holds))[0].goal_space
    assert space.centre == pytest.approx(centre, abs=1e-3)
    assert space.tolerance == pytest.approx(tolerance, abs=1e-3)


@pytest.mark.parametrize(
    ("holds", "side"),
    [(lambda over: over[..., 0] > 0, (1, 0)), (lambda over: (over <= 0).all(-1), (-1, -1))],
    ids=["half-space", "quadrant"],
)
def test_an_open_region_gets_a_ball_just_inside_it_and_no_warning(holds, side):
    checkup = check(Region(holds), brief=True)
    space = checkup.task.goal_space
    assert checkup.problems == []
    assert [group.tolerance for group in space.groups] == pytest.approx([0.07], abs=2e-3)  # 5% of the marks' span
    assert space.centre == pytest.approx(space.tolerance * np.array(side), abs=1e-4)


def test_a_region_that_differs_from_goal_to_goal_has_no_centre():
    def same_cell(achieved, goal):
        return (np.floor(4 * achieved) == np.floor(4 * goal)).all()

    assert not region_centre(same_cell, np.random.default_rng(0).uniform(-1, 1, (32, 2))).any()


def test_policies_aim_at_the_centre_and_hindsight_pays_for_what_was_achieved():
    settings = {"total_steps": 100, "evaluation.episodes": 0, "levels.0.learner": {"name": "tiny_runs:Drift"}}
    trainer = finish(Trainer(load_config("Beside-v0", settings)))
    (level,), rows = trainer.loop.levels, np.arange(100)
    replay, seen = level.replay.view, Region(beside).reset(seed=0)[0]
    assert level.policy.task.split(seen)[1] == pytest.approx(seen["desired_goal"] + [0.3, 0.2], abs=1e-3)
    assert (replay.transitions(rows, replay.achieved(rows)).reward == 0).all()
    marks = replay.get("goal", rows) - [0.3, 0.2]
    assert np.abs(marks).max() <= 0.7


def test_the_centre_is_told():
    words = tolerances_in_words(describe(Region(bay))[0].goal_space)
    assert words == "within 0.1 of a point (0.1, 0.1) from the desired goal"
