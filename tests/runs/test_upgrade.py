"""What is done to a run of format 1 as it is read."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import hrl_rollout
from hrl_rollout.analysis.runs import read_run
from hrl_rollout.analysis.sweeps.running import check_folders
from hrl_rollout.config.yaml_text import read_yaml
from hrl_rollout.core.runtime.packing import unpack
from hrl_rollout.policies.graph import LandmarkGraph
from hrl_rollout.runs import folder, upgrade
from hrl_rollout.runs.folder import RunFolder

FIXTURES = Path(__file__).parents[1] / "fixtures"
RUNS = sorted(str(meta.parent.relative_to(FIXTURES)) for meta in FIXTURES.rglob("meta.json"))
OLD = {"format": 1}
DDPG_ONLY = {"action_l2", "preactivation_l2", "imitation"}


def flat(node, place=""):
    if not (isinstance(node, dict | list) and node):
        return {place: node}
    parts = node.items() if isinstance(node, dict) else enumerate(node)
    return {key: value for name, each in parts for key, value in flat(each, f"{place}.{name}").items()}


@pytest.mark.parametrize("name", RUNS)
def test_no_value_comes_from_a_default_of_today(name):
    """If this fails for a new setting, give `runs/upgrade.py` the value that does what earlier versions did."""
    stored = read_yaml(FIXTURES / name / "config.yaml")
    upgraded, now = upgrade.settings(stored, OLD), flat(RunFolder(FIXTURES / name).config().model_dump(mode="json"))
    assert upgrade.settings(upgraded, OLD) == upgraded

    def is_unread(key):
        level, _, setting = key.rpartition(".learner.")
        learner = now.get(f"{level}.learner.name", "ddpg")
        return learner not in ("ddpg", "hiro", "hits") and setting in {*DDPG_ONLY, "critics"}

    lacking = [key for key in now.keys() - flat(upgraded).keys() if not is_unread(key)]
    assert [key for key in lacking if ".relabel." not in key] == []  # a source that is left out has no weight
    changed = {key for key, value in flat(stored).items() if now.get(key, "gone") != value and not is_unread(key)}
    changed -= {key for key in changed if flat(stored)[key] == {}}  # options that have gained their first key
    assert {key.rpartition(".")[2] for key in changed} <= {"twin_critic", "bfloat16", "critics"}


@pytest.mark.parametrize(
    ("stored", "now"),
    [
        ({"twin_critic": False, "critics": None, "bfloat16": True}, {"critics": 1}),
        ({"twin_critic": True}, {"critics": 2}),
        ({"twin_critic": True, "critics": 3}, {"critics": 3}),
        ({"twin_critic": False, "options": {"twin_critic": True}}, {"critics": 2}),
        ({"action_l2": 1.0, "options": {"action_l2": 0.5}}, {"critics": 1, "action_l2": 0.5}),
        ({"name": "sac", "twin_critic": False, "critics": None}, {"name": "sac"}),
        ({"name": "sac", "critics": 1}, {"name": "sac", "critics": 1}),
        ({"name": "gciql", "twin_critic": True}, {"name": "gciql"}),
        ({"name": "tiny_runs:Drift", "twin_critic": True}, {"name": "tiny_runs:Drift", "critics": 2}),
    ],
)
def test_a_learners_old_keys(stored, now):
    def config(learner):
        return {"env": {"id": "X"}, "levels": [{"options": {}, "learner": {"name": "ddpg", "options": {}} | learner}]}

    old, new = hrl_rollout.load_config(upgrade.settings(config(stored), OLD)), hrl_rollout.load_config(config(now))
    assert old.levels[0].learner.model_dump() == new.levels[0].learner.model_dump()


def test_an_unquoted_no_stays_text(tmp_path):
    run = shutil.copytree(FIXTURES / "format-1", tmp_path / "run")
    (file := run / "config.yaml").write_text(file.read_text().replace("max_episode_steps: 40", "language: no"))
    assert RunFolder(run).config().env.kwargs["language"] == "no"


def test_train_report_and_a_study_see_the_same_settings():
    run = FIXTURES / "release-0.2.0/twins-masks"
    config = hrl_rollout.load_config(run / "config.yaml")
    assert (config.levels[0].learner.critics, config.levels[0].learner.action_l2) == (2, 0.5)
    assert read_run(run).config == config.model_dump(mode="json")
    check_folders([SimpleNamespace(folder=run, config=config)])


@pytest.mark.parametrize("name", ["format-1", "release-0.2.0/twins-masks"])
def test_a_kill_between_the_config_and_its_format_changes_nothing(name, tmp_path, monkeypatch):
    run = RunFolder(shutil.copytree(FIXTURES / name, tmp_path / "run"))
    config, write = run.config(), folder.write_atomically

    def write_one(path, content):
        write(path, content)
        raise KeyboardInterrupt

    with monkeypatch.context() as killing, pytest.raises(KeyboardInterrupt):
        killing.setattr(folder, "write_atomically", write_one)
        run.describe(config, 1)
    assert run.config() == run.trained_config() == config
    run.describe(config, 1)
    assert run.config() == run.trained_config() == config
    assert json.loads((run.path / "meta.json").read_text())["format"] == 2


def test_the_edges_of_a_graph_from_the_first_release_lead_both_ways():
    stored = {"nodes": np.array([[0.0], [1]]), "visits": np.ones(2, int), "edges": np.array([[0, 1, 3, 1]])}
    upgrade.checkpoint(OLD | {"policies": {"top": stored}})
    graph = LandmarkGraph(1, 0.5, 1000, 4)
    graph.set_state(stored)
    assert graph.costs.toarray().tolist() == [[0, 2], [2, 0]]  # 1 × (1 + 4 × 1 / (2 + 2))


def test_replay_sheds_a_picture_and_keeps_the_numbers_after_it(tmp_path, monkeypatch):
    monkeypatch.chdir(run := shutil.copytree(FIXTURES / "release-0.2.0/info", tmp_path / "run"))
    segments = [unpack(path.read_bytes())["columns"] for path in sorted(run.glob("checkpoints/replay/*"))]
    stored = np.concatenate([columns["info"] for columns in segments])
    assert stored.shape == (16, 1003)
    for _ in range(2):  # the second time, the run has format 2 and its segments still 1
        with hrl_rollout.Trainer.resume(run) as trainer:
            info = trainer.loop.levels[0].replay.buffer.since(0)["info"]
        assert info.tolist() == stored[stored != 9].reshape(16, 2).tolist()
