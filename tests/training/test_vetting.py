"""A run starts only if it would learn the task that was written, and a saved one acts only where it fits."""

import gymnasium
import habits
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from tiny_runs import Drift, Walk, finish, tiny

import hrl_rollout
from hrl_rollout import Trainer
from hrl_rollout.api.calls import collect
from hrl_rollout.cli.check_env import check_env
from hrl_rollout.core.errors import UserError
from hrl_rollout.envs.contract.checker.checkup import check
from hrl_rollout.envs.families.making import make_env

NO_HINDSIGHT = {"levels.0.replay.relabel": {"real": 1}}


class Changing(gymnasium.ObservationWrapper):
    """Passes each of `keys` through `change`."""

    keys = ("observation",)

    def observation(self, seen):
        return seen | {key: self.change(seen[key]) for key in self.keys}


class Centring(Changing):
    mean = 0.0

    def change(self, value):
        self.mean = 0.99 * self.mean + 0.01 * value
        return value - self.mean


class Ranging(Changing):
    widest = 0.1

    def change(self, value):
        self.widest = max(self.widest, np.abs(value).max())
        return value / self.widest


class Centimetres(Changing):
    keys = ("achieved_goal", "desired_goal")

    def change(self, value):
        return 100 * value


class Narrowing(Centimetres):
    def change(self, value):
        return value.astype(np.float32)


class Noisy(Changing):
    noise = np.random.default_rng(0)

    def change(self, value):
        return value + self.noise.normal(0, 0.01, 2)


def wrapped(names, task="CartSound-v0"):
    env = make_env(task)
    for name in names.split():
        env = (globals().get(name) or getattr(wrappers, name))(env)
    return env


def config(names, task="CartSound-v0", **more):
    return tiny("flat", {"env": {"factory": f"{__name__}:wrapped", "kwargs": {"names": names, "task": task}}} | more)


def notes(config):
    with Trainer(config) as trainer:
        return trainer.worker.policy.task.notes


@pytest.mark.parametrize(
    ("names", "task", "cause"),
    [
        ("FlattenObservation", "CartSound-v0", "FlattenObservation hides"),
        ("Centring", "CartSound-v0", "Centring keeps running statistics"),
        ("Ranging", "CartSound-v0", "Ranging keeps running statistics"),
        ("Centimetres RecordEpisodeStatistics", "CartSound-v0", "Centimetres changes the goals"),
        ("NormalizeObservation FlattenObservation", "Pendulum-v1", "NormalizeObservation keeps running statistics"),
        ("NormalizeReward", "Pendulum-v1", "NormalizeReward keeps running statistics"),
    ],
)
def test_a_wrapper_that_spoils_the_task_is_named_and_nothing_else_is_blamed(names, task, cause, tmp_path):
    with pytest.raises(UserError, match=f"^The wrapper {cause}.*env.checks=warn"):
        Trainer(config(names, task), tmp_path / "run")
    assert not list(tmp_path.iterdir())
    assert len(check(wrapped(names, task), brief=True).problems) == 1


def test_auto_does_not_take_hidden_goals_for_none(tmp_path):
    source = {"env": config("FlattenObservation").env.model_dump(), "levels": "auto"}
    with pytest.raises(UserError, match="FlattenObservation hides"):
        hrl_rollout.train(source, out=tmp_path / "run")
    assert not list(tmp_path.iterdir())
    check_env(f"env.factory={__name__}:wrapped", ["env.kwargs.names=FlattenObservation", "env.goal=null"])


class OnPolicy(Drift):
    uses_replay = False


@pytest.mark.parametrize(
    ("names", "task", "more", "warning", "source"),
    [
        ("Narrowing", "CartSound-v0", {}, None, "compute_reward, which is sparse."),
        ("", "CartToll-v0", {}, None, "compute_reward, which is sparse and reads info."),
        ("Noisy", "CartSound-v0", {}, "runs will not repeat", "compute_reward, which is sparse."),
        ("FlattenObservation", "CartTaxed-v0", NO_HINDSIGHT, "hides", "the reward of step()."),
        ("FlattenObservation", "CartTaxed-v0", NO_HINDSIGHT | {"env.goal": None}, None, "the reward of step()."),
        (
            "",
            "CartTaxed-v0",
            {"levels": [{"learner": f"{__name__}:OnPolicy"}]},
            "step() paid",
            "the reward of step().",
        ),
    ],
)
def test_a_run_that_learns_what_is_paid_starts_and_says_from_what(names, task, more, warning, source, caplog):
    assert notes(config(names, task, **more)) == (f"The agent learns from {source}",)
    assert [warning in text for text in caplog.messages] == [True] * bool(warning)


@pytest.mark.parametrize(("extra", "problems"), [(-5, 0), (5, 1)])
def test_a_fine_for_failing_leaves_the_task_as_it_is_and_a_prize_for_it_does_not(extra, problems):
    class Crashing(habits.Sound):
        def step(self, action):
            seen, reward, _, truncated, info = super().step(action)
            crashed = abs(self.cart).max() == 1
            return seen, reward + extra * crashed, crashed, truncated, info

    assert len(check(Crashing(), brief=True).problems) == problems


def test_a_goal_that_only_has_to_be_held_is_no_reason_to_stop(caplog):
    upright = {"dims": [2], "value": [0], "tolerance": 0.1}
    assert notes(tiny("flat", {"env": {"id": "InvertedPendulum-v5", "goal": upright}}))
    assert ["Every episode starts at its goal" in text for text in caplog.messages] == [True]


def test_a_maze_that_replaces_a_met_goal_before_it_pays_has_no_problem():
    checkup = check(make_env("AntMaze_UMaze-v3"), brief=True)
    assert any(1 in trial.recomputed for trial in checkup.trials)
    assert checkup.problems == []


@habits.registered
class Scanning(habits.Sound):
    def __init__(self, beams):
        super().__init__()
        self.beams = beams
        self.observation_space["scan"] = spaces.Dict(beams=habits.plane(beams), maker=spaces.Text(4))
        self.observation_space["mark"] = habits.plane()

    def seen(self):
        return super().seen() | {"scan": {"beams": np.ones(self.beams), "maker": "acme"}, "mark": self.mark}


def test_a_large_entry_is_seen_or_refused_and_what_is_left_out_is_told():
    def scanning(beams):
        return tiny("flat", {"env": {"id": "CartScanning-v0", "kwargs": {"beams": beams}}})

    with Trainer(scanning(1080)) as trainer:
        task = trainer.worker.policy.task
    assert task.observation_size == 2 + 1080
    assert task.notes[0].startswith("Policies do not see 'mark'")
    with pytest.raises(UserError, match="'scan' has 10,001 numbers"):
        Trainer(scanning(10_001))


class Geared(Walk):
    usual = 1.0

    def __init__(self, most=None):
        super().__init__()
        self.action_space = spaces.Box(0.1, most or self.usual, (2,), np.float32)


gymnasium.register("Geared-v0", Geared, max_episode_steps=10)


@pytest.mark.parametrize("scale", [1, 0.3])
def test_other_action_bounds_are_refused_whatever_share_of_them_is_used(scale, tmp_path, monkeypatch):
    run, refusal = tmp_path / "run", r"from \[0.1, 0.1\] to \[1, 1\], and the environment has \[0.1, 0.1\] to \[2, 2\]"
    finish(Trainer(tiny("flat", {"env": {"id": "Geared-v0", "action_scale": scale}, "total_steps": 20}), run))
    for overrides in ({}, {"env.action_scale": 0.7}):
        assert hrl_rollout.evaluate(run, overrides, episodes=1)["episodes"] == 1
    with pytest.raises(UserError, match=refusal):
        collect(run, tmp_path / "rows.npz", episodes=1, overrides=["env.kwargs.most=2"])
    monkeypatch.setattr(Geared, "usual", 2)
    with pytest.raises(UserError, match=refusal):
        hrl_rollout.evaluate(run, episodes=1)
    with pytest.raises(UserError, match=refusal):
        Trainer.resume(run, ["total_steps=100"])
