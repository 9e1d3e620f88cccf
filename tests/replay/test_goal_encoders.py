"""Goal spaces that are a function of the state, written or learned."""

import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from tiny_runs import finish, progress
from toys import Scripted, plane, plane_config

import hrl_rollout
from hrl_rollout import GoalEncoder, RolloutWorker, Trainer, load_config
from hrl_rollout.core.errors import UserError
from hrl_rollout.exporting.agent import export
from hrl_rollout.learners.lesson import slowness
from hrl_rollout.training.encoders import check_learned_spaces

LINE = {"size": 1, "start": [0], "goal": [20], "terminates": True}
DRIFT = {"options": {"hidden": [8]}, "learner": {"name": "tiny_runs:Drift", "batch_size": 8, "updates_per_call": 2}}


class Doubled(GoalEncoder):
    def encode(self, state):
        return 2 * state[..., : self.size]


class Stretching(GoalEncoder):
    """It learns nothing useful, but changes with each round."""

    factor = 2.0

    def encode(self, state):
        return self.factor * state[..., : self.size]

    def learn(self, replay, rng):
        self.factor += rng.random()
        return {"factor": self.factor}

    def get_state(self):
        return {"factor": self.factor}

    def set_state(self, state):
        self.factor = state["factor"]


class Squashed(GoalEncoder):
    def encode(self, state):
        return state[..., 0]


class Infinite(GoalEncoder):
    def encode(self, state):
        return state[..., :2] + np.inf


def goal(encoder, size=2):
    name = f"{__name__}:{encoder.__name__}" if isinstance(encoder, type) else encoder
    return {"encoder": name, "low": [-20] * size, "high": [20] * size, "tolerance": 0.5}


def config(encoder, changes=(), size=2, **settings):
    child = DRIFT | {"horizon": 3, "goal": goal(encoder, size)}
    return load_config(plane_config(DRIFT, child, workers=1, **settings), changes)


def walked(encoder, subgoals):
    """The levels of a run, and an episode in which the child steps right on a line, whatever it is asked."""
    own_goals = {f"levels.{h_level}.replay.relabel": {"real": 1} for h_level in (0, 1)}
    with Trainer(config(encoder, own_goals, 1, env={"id": "toys:Plane-v0", "kwargs": LINE})) as trainer:
        levels = trainer.loop.levels
    child = Scripted([1] * 9, horizon=3, goal_space=levels[1].policy.goal_space)
    top = Scripted(subgoals, child, horizon=len(subgoals), test_subgoal_perc=1)
    return levels, RolloutWorker(plane(**LINE), top).generate_rollouts()


def distinct(*columns):
    return np.unique(np.column_stack([column.ravel() for column in columns]).round(4), axis=0)


def test_a_subgoal_is_met_where_the_function_says_so():
    _, (top, bottom) = walked(Doubled, [4, 5])
    assert top["steps"].tolist() == [2, 3] and top["child_reached"].tolist() == [True, False]
    assert bottom["goal"][:, 0].tolist() == [4, 4, 5, 5, 5]


def test_stored_goals_and_a_parents_actions_follow_the_encoder():
    """At twice the position, 4.2 is met at 2, and 19 is tested and missed at 5. Then the factor becomes −1."""
    levels, batches = walked(Stretching, [4.2, 19])
    for level, batch in zip(levels, batches, strict=True):
        level.replay.add(batch)
    levels[1].policy.goal_space.encoder.factor = -1
    parent, child = (level.replay.sample(1, 200, np.random.default_rng(0)) for level in levels)
    penalised, hindsight = [2, -9.5, True], [2, -5, False]
    expected = np.array([[0, -2.1, False], penalised, hindsight])
    assert distinct(parent.state[..., 0], parent.action, parent.discount == 0) == pytest.approx(expected)
    expected = np.array([[0, -2.1, -1], [1, -2.1, 0], [2, -9.5, -1], [3, -9.5, -1], [4, -9.5, -1]])
    assert distinct(child.state[..., 0], child.goal, child.reward) == pytest.approx(expected)


@pytest.mark.parametrize(("encoder", "overlap"), [(Doubled, False), (Stretching, True), ("lesson", False)])
def test_a_run_resumes_exactly_and_loads_with_its_encoder(encoder, overlap, tmp_path):
    whole, resumed = tmp_path / "whole", tmp_path / "resumed"
    with Trainer(config(encoder, overlap=overlap), whole) as trainer:
        space, states = trainer.worker.child_rollout.goals.space, np.eye(4, dtype=np.float32)
        untrained = space.project(states)
        trainer.train()
        shutil.copytree(whole, resumed, ignore=shutil.ignore_patterns("*lock"))
        trainer.train()
    finish(Trainer.resume(resumed))
    assert progress(resumed) == progress(whole)
    assert (space.project(states) == untrained).all() == (encoder is Doubled)

    agent, env = hrl_rollout.load(resumed, last=True), gymnasium.make("Plane-v0")
    assert (agent.policy.child_policy.goal_space.project(states) == space.project(states)).all()
    assert env.action_space.contains(agent.act(env.reset(seed=0)[0]))
    with pytest.raises(UserError, match="Cannot export level 1, whose goal space has an encoder"):
        export(agent.policy, tmp_path / "policy.onnx")


def test_a_frozen_level_brings_its_encoder_and_keeps_it(tmp_path):
    learned = finish(Trainer(config(Stretching), tmp_path / "run")).worker.policy.child_policy
    best = hrl_rollout.load(tmp_path / "run").policy.child_policy.goal_space.encoder.factor
    reuse = {"levels.1.init_from": {"run": str(tmp_path / "run"), "level": 1}, "levels.1.frozen": True}
    kept = finish(Trainer(config(Stretching, reuse))).worker.policy.child_policy
    assert 2 < kept.goal_space.encoder.factor == best <= learned.goal_space.encoder.factor
    with pytest.raises(UserError, match="encoder is Stretching"):
        Trainer(config(Doubled, reuse))


@pytest.mark.parametrize(
    ("encoder", "changes", "cause"),
    [
        (Squashed, {}, "Squashed.encode must give the shape"),
        (Infinite, {}, "Infinite.encode gave NaN"),
        ("lessen", {}, "lesson"),
        (Doubled, {"levels.1.goal.tolerance": None}, "needs low and high"),
        (Doubled, {"levels.1.goal.observation_dims": [0]}, "makes the whole goal"),
        (Doubled, {"levels.0.goal": goal(Doubled)}, "top level's goal is the task's"),
        (Doubled, {"levels.0": {"policy": "landmarks"}}, "goals have its own dimensions"),
        (Doubled, {"levels.1.policy": "timed"}, "timed policy's goal cannot"),
        (Stretching, {"levels.1": {"policy": "random", "horizon": 3, "goal": goal(Stretching)}}, "needs a network"),
        (Stretching, {"experience": f"{__name__}:Elsewhere"}, "must collect its own episodes"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(encoder, changes, cause):
    with pytest.raises(UserError, match=cause):
        Trainer(config(encoder, changes))


class Elsewhere(hrl_rollout.ExperienceSource):
    pass


def test_ranks_with_roles_are_refused():
    with Trainer(config(Stretching, distributed={"mode": "roles"})) as alone, pytest.raises(UserError, match="roles"):
        check_learned_spaces(alone.loop.levels, alone.loop.source, ranks=3)


def test_the_mixed_mazes_networks_do_not_see_the_position(monkeypatch):
    monkeypatch.syspath_prepend(folder := Path(__file__).parents[2] / "experiments")
    with Trainer(
        load_config(folder / "tasks/mixed-maze.yaml", {"rollout_batch_size": 1, "evaluation.episodes": 1})
    ) as trainer:
        levels = trainer.worker.policy.levels()
    for policy in levels:
        state, goal = policy.blank(2)
        state[1, -2:] = 3  # the task's achieved goal
        assert policy.features(state, goal)[0] == pytest.approx(policy.features(state, goal)[1])


def test_lessons_loss_by_hand():
    start, step, end = np.float32([[[0, 0], [1, 1]], [[1, 0], [1, 1]], [[2, 0], [1, 2]]])
    assert float(slowness(start, step, end)) == pytest.approx(((0.5 + 0) + (0 + 0.5)) / 2)


class WithStatic(gymnasium.ObservationWrapper):
    """Each observation is half position and half noise."""

    def __init__(self, env):
        super().__init__(env)
        box = gymnasium.spaces.Box(-np.inf, np.inf, (4,), np.float64)
        self.observation_space = gymnasium.spaces.Dict({**env.observation_space, "observation": box})

    def observation(self, raw):
        position, noise = raw["observation"], self.np_random.normal(0, 4, 2)
        return raw | {"observation": np.concatenate([position + noise, position - noise])}


def test_lesson_finds_the_position_among_noise():
    env = {"id": "toys:Plane-v0", "wrappers": [f"{__name__}:WithStatic"]}
    lesson = {"name": "lesson", "options": {"hidden": [], "learning_rate": 0.02}}  # linear, like the mixture
    trainer = finish(Trainer(config(lesson, {"levels.1.horizon": 5}, env=env, total_steps=800)))
    child = trainer.loop.levels[1]
    states = child.replay.latest(800, "obs")["obs"]
    codes = child.policy.goal_space.project(states)
    _, unexplained, *_ = np.linalg.lstsq(np.column_stack([codes, np.ones(len(codes))]), states[:, -2:])
    assert (unexplained / len(states) < 0.2 * states[:, -2:].var(0)).all()
    states[:, -2:] = 0  # the task's achieved goal
    assert child.policy.goal_space.project(states) == pytest.approx(codes)
