"""Learning while collecting."""

import threading
from itertools import pairwise

import numpy as np
import pytest
from tiny_runs import Drift, finish, progress, tiny

from hrl_rollout import Callbacks, Trainer
from hrl_rollout.core.runtime.patience import Abandoned
from hrl_rollout.runs import upgrade
from hrl_rollout.training.trainer import Stopped


def acting_state(policy):
    return np.concatenate([policy.weights["actor"], policy.normaliser.get_state()["moments"].ravel()])


class Watching(Callbacks):
    """Holds the first step of each round until the learner has been at work."""

    updated = threading.Event()
    seen = []

    def on_episode_step(self, *, worker, **_):
        if worker.episodes_started and worker.seed[-1] > 0:
            assert self.updated.wait(60)
        self.seen.append(acting_state(worker.policy))


class InPlace(Drift):
    def setup(self, rng):
        super().setup(rng)
        self.policy.added = 7

    def update(self, transitions, rng):
        self.policy.weights["actor"] += 0.01
        stats = super().update(transitions, rng)
        Watching.updated.set()
        return stats


def test_a_round_acts_with_the_weights_from_before_the_updates_that_run_beside_it():
    learner = {"levels.0.learner.name": "test_overlap:InPlace", "levels.0.learner.updates_per_step": 2}
    settings = {"overlap": True, "callbacks": "test_overlap:Watching", "evaluation.episodes": 0}
    with Trainer(tiny("flat", settings | learner | {"levels.0.replay.warm_up": 1})) as trainer:
        policy = trainer.worker.policy
        states = [acting_state(policy)]

        def on_round():
            assert all((each == states[-1]).all() for each in Watching.seen) and Watching.seen
            states.append(acting_state(policy))
            Watching.seen.clear()
            Watching.updated.clear()

        trainer.on_round = on_round
        result = trainer.train()
    changed = [bool((before != after).any()) for before, after in pairwise(states)]
    assert changed[:3] == [False, True, True] and policy.added == 7
    assert min(value for name, value in result["metrics"].items() if name.startswith("time/")) > -1e-6


@pytest.mark.parametrize("agent", ["flat", "hierarchy"])
def test_a_run_resumes_exactly_even_from_a_round_that_was_given_up(agent, tmp_path, monkeypatch):
    config = tiny(agent, {"overlap": True, "total_steps": 160})
    finish(Trainer(config, tmp_path / "whole"))
    finish(Trainer(tiny(agent, {"total_steps": 160}), tmp_path / "in turns"))

    with Trainer(config, tmp_path / "run") as trainer:
        trainer.train()

        def hang(number):
            trainer.request_stop()
            raise Abandoned

        monkeypatch.setattr(trainer.loop.source, "collect", hang)
        with pytest.raises(Stopped):
            trainer.train()
    finish(Trainer.resume(tmp_path / "run"))
    assert progress(tmp_path / "run") == progress(tmp_path / "whole") != progress(tmp_path / "in turns")


def test_a_pipeline_of_one_process_is_overlap(tmp_path):
    for name, setting in {"pipeline": "distributed.mode=pipeline", "overlap": "overlap=true"}.items():
        finish(Trainer(tiny("flat", [setting, "total_steps=160"]), tmp_path / name))
    assert progress(tmp_path / "pipeline") == progress(tmp_path / "overlap")


@pytest.mark.parametrize(("ranks", "expected"), [(1, (True, "weights")), (2, (False, "pipeline"))])
def test_a_stored_run_loses_the_setting_that_it_ignored(ranks, expected):
    new = upgrade.settings({"overlap": True, "distributed": {"mode": "pipeline"}}, {"format": 1, "ranks": ranks})
    assert (new["overlap"], new["distributed"]["mode"]) == expected


class Both(Drift):
    def observe(self, batch, rng):
        return {}


def test_a_learner_that_also_reads_new_episodes_learns_between_rounds(tmp_path, caplog):
    for overlap in (True, False):
        config = tiny("flat", {"overlap": overlap, "total_steps": 80, "levels.0.learner.name": "test_overlap:Both"})
        finish(Trainer(config, tmp_path / str(overlap)))
    assert ["overlap=false" in message for message in caplog.messages] == [True]
    assert progress(tmp_path / "True") == progress(tmp_path / "False")
