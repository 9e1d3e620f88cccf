"""A curriculum assigns goals at the top, as a parent does below."""

import numpy as np
import pytest
from toys import Straight, plane, plane_config

from hrl_rollout import (
    ActorCriticPolicy,
    Experience,
    ExperienceSource,
    Exploration,
    GoalCurriculum,
    RolloutWorker,
    Trainer,
    load_config,
)
from hrl_rollout.core.environment import Ending
from hrl_rollout.core.errors import UserError


class Halfway(GoalCurriculum):
    def choose_goals(self, states, task_goals, rng):
        return (self.goal_space.project(states) + task_goals) / 2


def collect(policy, curriculum, **options):
    worker = RolloutWorker(plane(start=[0, 0], goal=[6, 0], terminates=True), policy, curriculum=curriculum, **options)
    curriculum.take_in(worker.generate_rollouts()[0], probe=False)  # the first round keeps the task's goals
    return worker.generate_rollouts()


@pytest.mark.parametrize("nested", [False, True])
def test_an_assigned_goal_is_pursued_and_ends_the_episode_but_is_no_success(nested):
    policy = Straight(Straight(horizon=9), stride=9) if nested else Straight()
    top, *_ = collect(policy, Halfway())
    assert (top["goal"] == [3, 0]).all()
    assert (top["task_goal"] == [6, 0]).all()
    assert (top["steps"].sum(), top["ending"][-1], top["success"].any()) == (3, Ending.REACHED, False)


def test_evaluation_pursues_the_tasks_goal():
    (batch,) = collect(Straight(), Halfway(), exploit=True)
    assert (batch.rows, batch["success"][-1]) == (6, True)


def test_once_its_goal_is_met_an_episode_may_roam_ever_more():
    curriculum, still = Halfway(), ActorCriticPolicy(hidden=(), exploration=Exploration(0, 0))
    curriculum.roaming, curriculum.choose_goals = 0.25, lambda states, task_goals, rng: 0 * task_goals
    worker = RolloutWorker(plane(6, start=[0, 0], terminates=True, goal=[9, 9]), still, curriculum=curriculum)
    still.weights["actor"] *= 0
    curriculum.take_in(worker.generate_rollouts()[0], probe=False)
    (batch,) = worker.generate_rollouts(300)
    assert batch["reached"].all()
    moved = batch["actions"].any(1).reshape(300, 6)
    np.testing.assert_allclose(moved.mean(0), [0, 0.25, 0.5, 0.75, 1, 1], atol=0.08)
    assert not worker.generate_rollouts(probe=True)[0]["actions"].any()


@pytest.mark.parametrize("goal", [[1.0, 2.0], [[np.nan, 0.0]], None])
def test_a_goal_that_does_not_fit_is_refused(goal):
    curriculum = Halfway()
    curriculum.choose_goals = lambda *_: goal
    with pytest.raises(UserError, match=r"finite numbers of shape \(1, 2\)"):
        collect(Straight(), curriculum)


class Twice(ExperienceSource):
    """Gives each episode twice, and counts them."""

    given = 0

    def collect(self, number):
        (experience,) = super().collect(number)
        self.given += 2 * len(experience.levels[0].summaries)
        return [experience, Experience(experience.levels)]

    def get_state(self):
        return {"given": self.given}

    def set_state(self, state):
        self.given = state["given"]


def test_what_a_source_gives_is_counted_once_and_the_source_is_saved(tmp_path):
    with Trainer(load_config(plane_config(experience=f"{__name__}:Twice")), tmp_path) as trainer:
        result = trainer.train()
    assert (result["episodes_total"], result["timesteps_total"]) == (16, 320)
    with Trainer.resume(tmp_path) as resumed:
        assert resumed.loop.source.given == 16
