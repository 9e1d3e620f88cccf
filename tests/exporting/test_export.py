"""ONNX Runtime against the NumPy agent."""

import runpy
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from tiny_runs import Walk, finish, tiny

from hrl_rollout import (
    ActorCriticPolicy,
    Feature,
    GoalSpace,
    LandmarkPolicy,
    QNetworkPolicy,
    RandomPolicy,
    Trainer,
    load,
)
from hrl_rollout.cli.outputs import export as command
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import Task
from hrl_rollout.exporting.agent import export
from hrl_rollout.policies.timed import TimedPolicy
from hrl_rollout.policies.value_landmarks import ValueLandmarkPolicy
from hrl_rollout.rollout.agent import Agent

ROOT = Path(__file__).parents[2]
ExportedAgent = runpy.run_path(ROOT / "examples/drive_export.py")["ExportedAgent"]
OPTIONS = {
    "hidden": [16, 8],
    "layer_norm": True,
    "observation_range": [2, 9],
    "see_goal": False,
    "max_offset": 2.0,
    "body_frame": {"orientation": 1, "vectors": [5, 7]},
    "close_up": 0.4,
    "octaves": 8,
    "features": [f"{__name__}:Bearing"],
    "front_end": "gate",
    "stochastic": True,
    "critic": None,
}
GROUPS = [{"dims": [0, 1], "tolerance": 0.2}, {"dims": [2], "tolerance": 0.3, "metric": "angle"}]
SPACE = GoalSpace(dims=[10, 11, 12], low=[-3, -2, -3.2], high=[3, 5, 3.2], groups=GROUPS)
BOX = {"low": [-1, 0], "high": [1, 3.5]}
GOAL_TASK = {"observation": 10, "achieved_goal": 3, "desired_goal": 3}


class Bearing(Feature):
    def columns(self, scene):
        return np.arctan2(scene.offset[..., 1:2], scene.offset[..., 0:1])


def bound(policy, **task):
    """With weights and a normaliser that are far from their first, bland values."""
    rng = np.random.default_rng(0)
    policy.bind(Task.parse({"observation_size": 10, "actions": BOX, "goal_space": SPACE} | task), rng)
    for level in policy.levels():
        for name, weights in getattr(level, "weights", {}).items():
            level.weights[name] = weights + rng.normal(0, 0.08, weights.shape).astype(np.float32)
        if hasattr(level, "normaliser"):
            mean, spread = rng.normal(0, 0.3, level.input_size), rng.uniform(0.3, 2, level.input_size)
            level.normaliser.set_state({"moments": np.stack([mean, mean**2 + spread**2]), "count": 1})
    return policy


def draw(widths):
    rng = np.random.default_rng(1)
    return {name: rng.normal(0, 2, (40, width)).astype(np.float32) for name, width in widths.items()}


def check(policy, feed, folder):
    export(policy, folder / "policy.onnx")
    (actions,) = onnxruntime.InferenceSession(folder / "policy.onnx").run(["action"], feed)
    agent, expected = Agent(policy), []
    for row in range(len(actions)):
        raw = {name: values[row] for name, values in feed.items()}
        agent.reset(goal=raw.get("goal"))
        expected.append(agent.act(raw if "achieved_goal" in raw else raw["observation"]))
    assert len(np.unique(expected)) > 1
    np.testing.assert_allclose(actions, np.array(expected), rtol=0, atol=1e-5, strict=True)


def test_every_option_is_checked_here():
    """A new one may use an operation that cannot be traced."""
    assert set(ActorCriticPolicy.Options.model_fields) == {*OPTIONS, "subgoal_reach"}


@pytest.mark.parametrize(
    "options", [{}, *({name: value} for name, value in OPTIONS.items()), {"front_end": "linear"}, OPTIONS], ids=str
)
def test_each_option_gives_the_agents_actions(options, tmp_path):
    feed = draw(GOAL_TASK)
    feed["observation"][0, [1, 4]] = 0  # a body on its back has no heading
    check(bound(ActorCriticPolicy(**options)), feed, tmp_path)


def view(**source):
    return {"goal_view": {"dims": [4, 0, 2], "tolerance": 0.2, **source}}


@pytest.mark.parametrize(
    ("task", "widths"),
    [
        ({"goal_space": {}}, {"observation": 10}),
        ({"goal_space": GoalSpace.parse(SPACE).model_dump() | {"centre": [0.5, 0, -1]}}, GOAL_TASK),
        ({"extra_keys": ["touch"]}, GOAL_TASK | {"observation": 6, "touch": 4}),
        (view(info="goal"), {"observation": 10, "goal": 10}),
        (view(info="goal"), {"observation": 10, "goal": 3}),
        (view(desired_dims=[1, 3, 12]), {"observation": 13}),
        (view(value=[1, 2, 3]), {"observation": 10}),
        ({"actions": {"low": [-0.1] * 4, "high": [0.3] * 4, "shape": [2, 2], "dtype": "float64"}}, GOAL_TASK),
        ({"actions": {"low": [-4.5, 0], "high": [4.5, 9], "dtype": "int32"}}, GOAL_TASK),
    ],
    ids=str,
)
def test_each_kind_of_observation_and_action(task, widths, tmp_path):
    check(bound(ActorCriticPolicy(), **task), draw(widths), tmp_path)


def test_discrete_observations_and_actions(tmp_path):
    policy = bound(QNetworkPolicy(), goal_space={}, one_hot_from=3, actions={"choices": 5, "first": -2})
    check(policy, {"observation": np.arange(3, 13)}, tmp_path)


@pytest.mark.parametrize(
    ("policy", "actions"), [(ActorCriticPolicy(**OPTIONS), BOX), (QNetworkPolicy(), {"choices": 5, "first": -2})]
)
def test_the_memory_goes_from_each_call_to_the_next(policy, actions, tmp_path):
    export(bound(policy, actions=actions, history=3), tmp_path / "policy.onnx")
    agent, exported, feed = Agent(policy), ExportedAgent(tmp_path / "policy.json"), draw(GOAL_TASK)
    for row in range(12):
        if row == 7:
            agent.reset(), exported.reset()
        raw = {name: values[row] for name, values in feed.items()}
        np.testing.assert_allclose(exported.act(raw), agent.act(raw), rtol=0, atol=1e-4)


def follow(agent, exported, env, episodes):
    for seed in range(episodes):
        observation, _ = env.reset(seed=seed)
        agent.reset(), exported.reset()
        for _ in range(20):
            action = agent.act(observation)
            np.testing.assert_allclose(exported.act(observation), action, rtol=0, atol=1e-5)
            observation = env.step(action)[0]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"env.action_repeat": 2, "env.success": "final_step", "levels.1.options.subgoal_reach": [0.5, 0.5]},
        {"levels.0": {"learner": "tiny_runs:Drift"}, "levels.1.policy": "landmarks", "levels.1.options": {}}
        | {"levels.1.learner": None, "levels.2.ends_on_arrival": False},
    ],
)
def test_the_example_drives_a_hierarchy_as_the_agent_does(changes, tmp_path):
    close = {"levels.0.options": {"spacing": 0.3}, "total_steps": 160}
    finish(Trainer(tiny("hierarchy", close | changes), tmp_path / "run"))
    command(tmp_path / "run", tmp_path / "out/walk.onnx")
    assert len(list((tmp_path / "out").iterdir())) == 3
    follow(load(tmp_path / "run"), ExportedAgent(tmp_path / "out/walk.json"), Walk(), 8)


class OwnInputs(ActorCriticPolicy):
    def features(self, state, goal):
        return state


class OwnMetrics(ActorCriticPolicy):
    def metrics(self):
        return {"one": 1}


def test_what_cannot_be_exported_is_refused_by_name(tmp_path):
    (tmp_path / "mine.json").write_text("[]")
    for policy, name, message in [
        (LandmarkPolicy(RandomPolicy(horizon=2)), "a.onnx", "level 1, whose policy is random"),
        (ActorCriticPolicy(TimedPolicy(horizon=2)), "a.onnx", "level 1, whose policy is timed"),
        (ValueLandmarkPolicy(ActorCriticPolicy(horizon=2)), "a.onnx", "level 0, whose policy is value-landmarks"),
        (OwnInputs(), "a.onnx", "OwnInputs: it has its own `features`"),
        (ActorCriticPolicy(), "a.txt", "such as policy.onnx"),
        (ActorCriticPolicy(), "mine.onnx", r"overwrite .*mine\.json"),
    ]:
        with pytest.raises(UserError, match=message):
            export(bound(policy), tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.json"]
    for _ in range(2):  # an earlier export is replaced
        check(bound(OwnMetrics()), draw(GOAL_TASK), tmp_path)
