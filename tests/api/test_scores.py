"""`evaluate` under other conditions, by region, and episode by episode."""

import gc
import json
import tracemalloc

import numpy as np
import pytest
from toys import Plane, plane_config

import hrl_rollout
from hrl_rollout.cli.evaluate import evaluate as command
from hrl_rollout.core.errors import UserError
from hrl_rollout.runs.scores import interval, percents

STRAIGHT = {"policy": "toys:Straight"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    config = plane_config(STRAIGHT, total_steps=40, rollout_batch_size=3)
    return hrl_rollout.train(config, out=tmp_path_factory.mktemp("straight"), quiet=True)


def success(run, overrides=()):
    return hrl_rollout.evaluate(run, overrides, episodes=20)["success_rate"]


def test_other_conditions_count_and_leave_the_run_as_it_is(run):
    def files():
        return {path: path.stat().st_mtime_ns for path in [run, *run.rglob("*")]}

    before, hurried = files(), {"env.kwargs.max_episode_steps": 3}
    assert success(run) == 1
    assert 0 < success(run, hurried) < 0.8
    assert success(run, ["obs_noise_coeff=1"]) < 0.8  # though it trained without noise, and so has no scale for it
    assert success(run, {"env.action_scale": 0.01}) < 0.2
    assert success(run, {"env.kwargs.success_key": "success"}) == 1
    (episode,) = hrl_rollout.evaluate(run, {"env.action_repeat": 2}, episodes=1, details=True)["details"]
    assert episode["steps"] == 2 * len(episode["actions"])
    assert files() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"overrides": ["levels.0.horizon=3"]}, "obs_noise_coeff only, not levels.0.horizon"),
        ({"overrides": ["episodes=3"]}, "Did you mean --episodes"),
        ({"overrides": ["env.kwargs.size=3"]}, "trained on observations, goals and actions of the sizes"),
        ({"by": "goal.2"}, "N from 0 to 1"),
    ],
)
def test_what_cannot_be_scored_is_refused(run, arguments, message):
    with pytest.raises(UserError, match=message):
        hrl_rollout.evaluate(run, **arguments)


def test_regions_show_where_the_agent_fails(run, capsys, tmp_path):
    hurried = ["env.kwargs.max_episode_steps=3"]
    scores = hrl_rollout.evaluate(run, hurried, episodes=60, by="distance")
    near, _, far = scores["parts"].values()
    assert (near["success_rate"], far["success_rate"]) == (1, 0)
    assert sum(part["episodes"] for part in scores["parts"].values()) == 60
    assert len(hrl_rollout.evaluate(run, by=["goal.0", "goal.1"])["parts"]) == 9

    command(run, hurried, episodes=60, by=["distance"], save=tmp_path / "episodes.jsonl")
    assert f"{next(iter(scores['parts']))}: 100%" in capsys.readouterr().out
    saved = [json.loads(line) for line in (tmp_path / "episodes.jsonl").read_text().splitlines()]
    assert np.mean([episode["success"] for episode in saved]) == scores["success_rate"]


def test_memory_does_not_grow_with_the_episodes(tmp_path):
    config = plane_config({"policy": "random"}, STRAIGHT | {"horizon": 1}, total_steps=1, rollout_batch_size=10)
    run = hrl_rollout.train(
        config, {"env.kwargs": {"max_episode_steps": 5, "size": 50}, "workers": 1}, tmp_path / "run", quiet=True
    )

    def peak(episodes):
        gc.collect()
        tracemalloc.start()
        command(run, episodes=episodes, save=tmp_path / "episodes.jsonl")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    command(run, episodes=1)  # for its imports
    assert peak(80) < 1.5 * peak(10)


def test_a_hierarchys_episodes_can_be_played_again(tmp_path):
    config = plane_config({"policy": "random"}, STRAIGHT | {"horizon": 3}, total_steps=40, rollout_batch_size=3)
    run = hrl_rollout.train(config, {"env.kwargs.terminates": True}, tmp_path, quiet=True)
    episodes, env = hrl_rollout.evaluate(run, episodes=30, details=True)["details"], Plane(terminates=True)
    assert len({episode["steps"] for episode in episodes}) > 1
    for episode in episodes:
        observation, _ = env.reset(seed=episode["seed"])
        np.testing.assert_allclose(observation["desired_goal"], episode["goal"], atol=1e-5)
        steps = [env.step(action) for action in episode["actions"]]
        path = [observation["achieved_goal"], *(step[0]["achieved_goal"] for step in steps)]
        np.testing.assert_allclose(path, episode["states"][:, 2:], atol=1e-5)
        assert (steps[-1][4]["is_success"], sum(step[1] for step in steps)) == (episode["success"], episode["return"])


@pytest.mark.parametrize(("episodes", "low"), [(100, "96%"), (1000, "99.6%")])  # Wilson's is n / (n + 1.96²)
def test_no_failure_is_no_certainty(run, capsys, episodes, low):
    command(run, ["env.kwargs={start: [0, 0], goal: [0, 1], max_episode_steps: 1}"], episodes=episodes)
    printed = capsys.readouterr().out
    assert printed.startswith("Success 100% over") and f"The 95% interval is {low} to 100%." in printed


def test_one_failure_is_not_rounded_away():
    assert percents(299 / 300, *interval(299 / 300, 300)) == ["99.7%", "98.1%", "99.9%"]
