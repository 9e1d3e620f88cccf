"""Each feature for real robots, against each way to train and to use an agent. A new feature is a row of `FEATURES`."""

import runpy
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from processes import mpiexec, run
from robot_features import FEATURES, config, users_env
from tiny_runs import finish, progress

import hrl_rollout
from hrl_rollout import Trainer
from hrl_rollout.api.calls import collect, export
from hrl_rollout.core.runtime.packing import pack
from hrl_rollout.core.task import flat

ExportedAgent = runpy.run_path(Path(__file__).parents[1] / "examples/drive_export.py")["ExportedAgent"]
pytestmark = pytest.mark.parametrize("feature", FEATURES)
both_agents = pytest.mark.parametrize("agent", ["flat", "hierarchy"])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    @cache
    def folder(feature, agent):
        finish(Trainer(config(feature, agent), out := tmp_path_factory.mktemp("run") / agent))
        return out

    return folder


@pytest.fixture(scope="module")
def after_two_ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    _, output = run([*mpiexec(2), sys.executable, Path(__file__).with_name("robot_features.py")], folder)
    return folder, output


def weights(folder):
    return pack([level.get_state() for level in hrl_rollout.load(folder).policy.levels()])


def drive(agent, env, seed, steps):
    """Yields each observation with the agent's action for it."""
    observation, _ = env.reset(seed=seed)
    agent.reset(seed)
    for _ in range(steps):
        yield observation, (action := agent.act(observation))
        observation, *_ = env.step(action)


def test_every_level_of_a_hierarchy_learns(feature):
    with Trainer(config(feature)) as trainer:
        before = trainer.worker.get_weights()
        trainer.train()
        after = trainer.worker.get_weights()
    for level in ("level_1", "level_2"):
        first, last = (each[level]["weights"]["actor"] for each in (before, after))
        assert np.isfinite(last).all() and not np.array_equal(first, last)


def test_worker_processes_change_nothing(feature, trained, tmp_path):
    finish(Trainer(config(feature, workers=2), tmp_path))
    assert progress(tmp_path) == progress(trained(feature, "hierarchy"))


def test_ranks_learn_and_stay_identical(feature, after_two_ranks):
    folder, output = after_two_ranks
    assert (folder / f"{feature}-1").exists(), output
    assert (folder / f"{feature}-0").read_bytes() == (folder / f"{feature}-1").read_bytes() != b""


@both_agents
def test_collected_episodes_are_learned_from(feature, agent, trained, tmp_path):
    steps, _ = collect(trained(feature, agent), path := tmp_path / "data.npz", episodes=8, noise=0.3)
    dataset = {"path": str(path), "updates": 4}
    own_steps = 20 if config(feature).budgets else 0  # whose prices come from the agent's own episodes
    trainer = finish(Trainer(config(feature, agent, total_steps=own_steps, dataset=dataset), tmp_path / "run"))
    assert progress(tmp_path / "run")[-1]["offline_updates"] == "4"
    assert len(np.load(path)["actions"]) == steps + 8
    assert np.isfinite(trainer.worker.levels()[-1].policy.weights["actor"]).all()


@both_agents
def test_a_resumed_run_is_the_same_run(feature, agent, trained, tmp_path):
    finish(Trainer(config(feature, agent, total_steps=80), tmp_path))
    finish(Trainer.resume(tmp_path, ["total_steps=160"]))
    assert progress(tmp_path) == progress(trained(feature, agent))
    assert weights(tmp_path) == weights(trained(feature, agent))


@both_agents
def test_a_loaded_agent_acts_as_it_was_scored(feature, agent, trained):
    folder, env = trained(feature, agent), users_env(feature)
    (scored,) = hrl_rollout.evaluate(folder, episodes=1, details=True)["details"]
    actions = [action for _, action in drive(hrl_rollout.load(folder), env, scored["seed"], scored["steps"])]
    assert all(action in env.action_space for action in actions)
    np.testing.assert_allclose([*map(flat, actions)], [*map(flat, scored["actions"])], atol=1e-5)


@both_agents
def test_the_export_acts_as_the_loaded_agent_does(feature, agent, trained, tmp_path):
    folder, env = trained(feature, agent), users_env(feature)
    export(folder, tmp_path / "policy.onnx")
    exported = ExportedAgent(tmp_path / "policy.json")
    for observation, action in drive(hrl_rollout.load(folder), env, 0, 6):
        own = exported.act(observation)
        assert own in env.action_space
        np.testing.assert_allclose(flat(own), flat(action), atol=1e-4)
