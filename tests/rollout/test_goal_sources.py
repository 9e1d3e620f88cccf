"""A curriculum assigns goals at the top, as a parent does below."""

import numpy as np
import pytest
from toys import Straight, plane, plane_config

from hrl_rollout import Curriculum, Experience, ExperienceSource, RolloutWorker, Trainer, load_config
from hrl_rollout.core.environment import Ending
from hrl_rollout.core.errors import UserError


class Halfway(Curriculum):
    def choose_goal(self, state, task_goal, rng):
        return (self.goal_space.project(state) + task_goal) / 2


def collect(policy, curriculum, **options):
    make_env = plane(start=[0, 0], goal=[6, 0], terminates=True)
    return RolloutWorker(make_env, policy, curriculum=curriculum, **options).generate_rollouts()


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


@pytest.mark.parametrize("goal", [[1.0], [np.nan, 0.0], 3])
def test_a_goal_that_does_not_fit_is_refused(goal):
    curriculum = Halfway()
    curriculum.choose_goal = lambda *_: goal
    with pytest.raises(UserError, match="None or 2 finite numbers"):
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
