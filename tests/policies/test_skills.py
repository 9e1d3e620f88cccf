"""A parent's choice among skills: what each hands down, and what its rows are worth."""

import gymnasium
import numpy as np
import pytest
from tiny_runs import finish, progress, tiny
from toys import Straight, plane, plane_config

import hrl_rollout
from hrl_rollout import RolloutWorker, Trainer, load_config
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.policy import Exploration
from hrl_rollout.policies.skills import SkillsPolicy
from hrl_rollout.runs.loading import open_run

CHILD = {"policy": "toys:Straight", "horizon": 4}


class InOrder(Exploration):
    def choose(self, greedy, choices, situation):
        return np.array([episode.length % choices for episode in situation.episodes])


class ByEpisode(Exploration):
    def choose(self, greedy, choices, situation):
        return situation.slots % choices


def parent(*skills, **settings):
    return {"policy": "skills", "options": {"hidden": [16], "skills": list(skills)}} | settings


def test_each_kind_of_skill_sets_the_childs_goal_and_is_recorded_by_its_number():
    skills = [{"offset": [2, 0]}, {"subgoal": [1, 1]}, {"mask": [1]}, {}]
    policy = SkillsPolicy(Straight(horizon=9), horizon=4, exploration=InOrder(), skills=skills)
    top, child = RolloutWorker(plane(start=[0, 0], goal=[-2, 4]), policy).generate_rollouts(1)
    assert top["actions"].tolist() == [0, 1, 2, 3]
    assert top["new_obs"][:, :2].tolist() == [[2, 0], [1, 1], [1, 4], [-2, 4]]
    assert top["steps"].tolist() == [2, 1, 3, 3]
    assert child["mask"][child["t"] == 0].tolist() == [[1, 1], [1, 1], [0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("gamma", "rewards", "discounts"),
    [(1 / 16, [-8 / 15, -0.8, -1, -8 / 15], [1 / 2, 1 / 4, 1 / 16, 0]), (1, [-0.25, -0.5, -1, -0.25], [1, 1, 1, 0])],
)
def test_rows_are_paid_and_discounted_by_their_durations(gamma, rewards, discounts):
    """Of the four steps that the child may take, they take 1, 2, 4 and, to arrive, 1. Only the third is missed."""
    settings = {"learner": {"name": "tiny_runs:Drift", "gamma": gamma}, "exploration": f"{__name__}:InOrder"}
    top = parent({"offset": [1, 0]}, {"offset": [2, 0]}, {"offset": [9, 0]}, {}, **settings)
    env = {"id": "toys:Plane-v0", "kwargs": {"terminates": True}}
    with Trainer(load_config(plane_config(top, CHILD, env=env))) as trainer:
        policy, replay = trainer.worker.policy, trainer.loop.levels[0].replay
    worker = RolloutWorker(plane(start=[0, 0], goal=[8, 0], terminates=True), policy)
    replay.add(*worker.generate_rollouts(1))
    rows = replay.view.transitions(np.arange(4), np.float32([8, 0]))
    assert rows.action.tolist() == [0, 1, 2, 3]
    assert rows.reward == pytest.approx(rewards)
    assert rows.discount == pytest.approx(discounts)


def test_dqn_prefers_the_quicker_way_to_the_one_with_fewer_decisions():
    """Three steps to the east in three decisions, or one decision that takes eight steps."""
    learner = {"batch_size": 32, "updates_per_step": 1, "learning_rate": 0.01, "gamma": 0.5}
    top = parent({"offset": [1, 0]}, {}, learner=learner, random_eps=0.5, replay={"relabel": {"real": 1}})
    env = {"id": "toys:Plane-v0", "kwargs": {"terminates": True, "start": [0, 0], "goal": [3, 0]}}
    env |= {"goal": "auto", "checks": "warn"}
    child = {"policy": f"{__name__}:Dawdling", "horizon": 10, "goal": {"tolerance": 0.1}}
    trainer = finish(Trainer(load_config(plane_config(top, child, env=env, total_steps=800))))
    assert trainer.worker.policy.greedy(np.zeros(4), np.float32([3, 0])).actions == 0


class Dawdling(Straight):
    """Takes short steps toward a far goal."""

    def act(self, situation):
        offset = situation.goal - situation.achieved
        return hrl_rollout.Decision(np.where(np.abs(offset) > 1.01, 0.25 * np.sign(offset), offset.clip(-1, 1)))


def test_saved_children_act_in_turn_and_stay_with_the_run(tmp_path):
    for seed in (0, 1):
        finish(Trainer(tiny("flat", {"seed": seed, "total_steps": 80}), tmp_path / f"child-{seed}"))
    saved = [open_run(tmp_path / f"child-{seed}").policies["default_policy"] for seed in (0, 1)]
    skills = [{"child": {"run": str(tmp_path / f"child-{seed}"), "level": 0}} for seed in (0, "{seed}")]
    top = parent(*skills, learner=None, exploration=f"{__name__}:ByEpisode")
    config = tiny("flat", {"seed": 1, "levels": [top, {"horizon": 3, "frozen": True, "options": {"hidden": [8]}}]})
    finish(Trainer(config, tmp_path / "whole"))
    with Trainer(config, tmp_path / "run") as trainer:
        trainer.train()
    for seed in (0, 1):
        (tmp_path / f"child-{seed}").rename(tmp_path / f"moved-{seed}")
    finish(Trainer.resume(tmp_path / "run"))
    assert progress(tmp_path / "run") == progress(tmp_path / "whole")

    loaded = hrl_rollout.load(tmp_path / "run").policy
    _, rows = RolloutWorker(lambda: gymnasium.make("Walk-v0"), loaded, rollout_batch_size=3).generate_rollouts()
    first, second = (each.greedy(rows["obs"], rows["goal"]).actions for each in saved)
    assert np.abs(first - second).max() > 0.01
    np.testing.assert_allclose(rows["actions"], np.where(rows["env_id"][:, None] == 1, second, first), atol=1e-6)


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ([parent({})], "needs a level below it"),
        ([parent(), CHILD], "options.skills: .*at least 1"),
        ([parent({}, {"offset": [1]}), CHILD], "skills.1: the child's goals have 2 dimensions, not 1"),
        ([parent({"offset": [1, 0], "subgoal": [0, 0]}), CHILD], "a subgoal or an offset"),
        ([parent({"mask": [2]}), CHILD], "skills.0.mask: the child's goal has 2 dimensions"),
        ([parent({"child": {"run": "any", "level": 0}}), {"horizon": 2}], "frozen: true"),
        (
            [
                parent({}),
                CHILD
                | {"goal": {"achieved_dims": [], "observation_dims": [0], "low": [0], "high": [1], "tolerance": 1}},
            ],
            "no part of this level's",
        ),
    ],
)
def test_skills_that_cannot_work_are_refused(levels, message):
    with pytest.raises(UserError, match=message):
        Trainer(load_config(plane_config(*levels)))
