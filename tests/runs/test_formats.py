"""A run that a released version stored must open, whole, in every later one. Never rewrite these fixtures."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import hrl_rollout
from hrl_rollout.training.evaluation import evaluate

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"


def test_format_1_loads_and_acts_as_it_did():
    agent = hrl_rollout.load(FORMAT_1)
    observation = {"observation": [1, 1, 0, 0], "achieved_goal": [1, 1], "desired_goal": [-1, -1]}
    assert agent.act(observation) == pytest.approx([0.68823, -0.25532], abs=1e-4)
    assert len(agent.policy.graph.nodes) == 10
    assert evaluate(FORMAT_1, episodes=2)["episodes"] == 2


def test_format_1_resumes_with_all_that_it_held(tmp_path):
    run = shutil.copytree(FORMAT_1, tmp_path / "run")
    with hrl_rollout.Trainer.resume(run, ["total_steps=480"]) as trainer:
        child = trainer.loop.levels[1]
        assert (trainer.iteration, len(child.replay.buffer), child.learner.optimizer.step) == (2, 361, 80)
        assert len(trainer.worker.curriculum.history) == 2
        assert np.all(trainer.loop.noise.sigma > 0)
        assert trainer.train()["timesteps_total"] >= 480
    before, after = ((folder / "progress.csv").read_text().splitlines() for folder in (FORMAT_1, run))
    assert all(new.startswith(old) for old, new in zip(before, after[:-1], strict=True))  # columns may be added
