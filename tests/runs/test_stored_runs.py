"""Runs of every kind of level, stored by versions 0.1.0 and 0.2.0, still open and resume. Never rewrite these fixtures.

`release-0.2.0` comes from that release itself, and `stored-0.2.0` from shortly before it, which lacked some settings.
Each `expected.json` holds what that version gave: the run's totals, and the loaded agent's actions. Runs with one
learner have a `warm_up` longer than a round, so they learn at once after a resume only if their replay came back.
"""

import csv
import json
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import hrl_rollout

KINDS = {
    "format-1-kinds": ["landmarks", "hac", "chac", "sac", "dqn", "planner", "mixed", "masks-noise", "many-agents"],
    "stored-0.2.0": ["landmarks", "value-landmarks", "hiro", "hits", "omega", "hiql"],
    "release-0.2.0": ["twins-masks", "info", "cloning"],
}


@pytest.fixture(params=[f"{release}/{kind}" for release, kinds in KINDS.items() for kind in kinds])
def run(request, tmp_path, monkeypatch):
    copy = shutil.copytree(Path(__file__).parents[1] / "fixtures" / request.param, tmp_path / "run")
    monkeypatch.chdir(copy)  # where its dataset or its environment is
    return copy


@pytest.fixture
def expected(run):
    return json.loads((run / "expected.json").read_text())


def as_arrays(observation):
    if isinstance(observation, dict):
        return {key: np.array(value) for key, value in observation.items()}
    return np.array(observation)


def logged(run):
    with (run / "progress.csv").open() as file:
        return list(csv.DictReader(file))


def test_it_acts_as_it_did(run, expected):
    agents = {name: hrl_rollout.load(run, name) for name in {episode["policy_id"] for episode in expected["acts"]}}
    for episode in expected["acts"]:
        agent = agents[episode["policy_id"]]
        agent.reset(seed=0)
        actions = [agent.act(as_arrays(observation)) for observation in episode["observations"]]
        np.testing.assert_allclose(actions, episode["actions"], atol=1e-5)


def contents(run):
    return {path: path.read_bytes() for path in run.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def test_it_is_evaluated_and_not_written_to(run, monkeypatch, capsys):
    before = contents(run)
    monkeypatch.setattr(sys, "argv", ["hrl-rollout", "evaluate", str(run), "--episodes", "1", "--json"])
    with pytest.raises(SystemExit) as ended:
        runpy.run_module("hrl_rollout", run_name="__main__")
    assert not ended.value.code
    scores = json.loads(capsys.readouterr().out)
    assert scores["episodes"] == 1
    assert scores["test/length"] >= 1
    assert contents(run) == before


@pytest.fixture
def uncompiled(monkeypatch):
    """A few updates of such small networks take far less time than compiling them. `test_formats.py` does compile."""
    from hrl_rollout.learners.backend import tf

    def call(self, *arguments):
        results = self._function(*tf.nest.map_structure(tf.constant, arguments))
        return tf.nest.map_structure(lambda result: tf.convert_to_tensor(result).numpy(), results)

    monkeypatch.setattr("hrl_rollout.learners.compiled.Compiled.__call__", call)


def test_it_resumes_and_goes_on_learning(run, expected, uncompiled, caplog):
    before, budget = logged(run), expected["steps"] + 12  # enough for one call of each learner
    with hrl_rollout.Trainer.resume(
        run, [f"total_steps={budget}", f"steps_per_iteration={budget}", "evaluation.episodes=0"]
    ) as trainer:
        result = trainer.train()
        assert trainer.done
    assert result["training_iteration"] == expected["iterations"] + 1
    assert result["timesteps_total"] > expected["steps"]
    assert result["episodes_total"] > expected["episodes"]
    assert result["info"]["num_env_steps_trained"] > expected["rows_trained"]

    assert "no effect" not in caplog.text  # as an old default would be said to have

    *kept, new = logged(run)
    assert all(old.items() <= row.items() for old, row in zip(before, kept, strict=True))  # columns may be added
    measured = [name for name, value in before[-1].items() if value and name.startswith("train")]
    assert [name for name in measured if not new[name]] == []
    assert all(np.isfinite(float(new[name])) for name in measured)
