"""A dataset is held against the environment: for the place of its goals, its physics, and the `info` of its rewards."""

import gymnasium
import numpy as np
import pytest
from made_data import loaded_in, offline, saved
from tiny_runs import finish
from toys import Plane, plane

from hrl_rollout import Trainer
from hrl_rollout.api.calls import collect
from hrl_rollout.core.errors import UserError
from hrl_rollout.training.experience import DatasetSource


class Windy(Plane):
    def step(self, action):
        self.position = self.position + self.np_random.normal(0, 0.6, 2)
        return super().step(action)


class Delayed(Plane):
    """What a step does is not in the observation."""

    last = np.zeros(2, np.float32)

    def step(self, action):
        action, self.last = self.last, action
        return super().step(action)


class Walled(Plane):
    def step(self, action):
        return super().step((np.clip(self.position + action, -4, 4) - self.position).clip(-1, 1).astype(np.float32))


class Tolled(Plane):
    def compute_reward(self, achieved, desired, info):
        return super().compute_reward(achieved, desired, info) - info["effort"]


gymnasium.register("Tolled-v0", Tolled, max_episode_steps=4)


def played(env, act=lambda offset: offset, episodes=25):
    """By default an expert's, without noise."""
    rows = []
    for seed in range(100, 100 + episodes):
        seen = env.reset(seed=seed)[0]
        for step in range(13):
            action = np.clip(act(seen["desired_goal"] - seen["observation"]), -1, 1).astype(np.float32)
            rows.append((seen["observation"], action, seen["desired_goal"], step == 12))
            seen = env.step(action)[0]
    columns = map(np.array, zip(*rows, strict=True))
    return dict(zip(("observations", "actions", "desired_goals", "terminals"), columns, strict=True))


@pytest.mark.parametrize("order", ["od", "do", "oad", "oda", "ado"])
def test_flattened_goals_are_found_by_how_they_behave(order, tmp_path):
    arrays = played(Plane())
    at, goals = arrays["observations"], arrays.pop("desired_goals")
    flat = np.hstack([goals if part == "d" else at for part in order])
    dataset = loaded_in(Plane, saved(tmp_path, arrays | {"observations": flat}))
    assert np.allclose(dataset.states(np.arange(len(at))), np.tile(at, 2))
    assert np.allclose(dataset.table.desired_goals, goals)


FAULTS = {
    "goes the other way": lambda own: {"actions": own["actions"][:, ::-1]},
    "over twice as far": lambda own: {"actions": own["actions"] / 3},
    "times less in a step": lambda own: {name: own[name] / 100 for name in ("observations", "desired_goals")},
    "Check its units": lambda own: {name: own[name] * 100 for name in ("observations", "desired_goals")},
    "desired_goals lie far": lambda own: {"desired_goals": own["desired_goals"] * 100},
    "fit none of these orders": lambda own: {"observations": np.hstack([own["observations"], own["actions"]])},
}


@pytest.mark.parametrize("message", FAULTS)
def test_steps_that_the_environment_cannot_have_taken_are_refused(message, tmp_path):
    arrays = played(Plane(), episodes=50)
    with pytest.raises(UserError, match=message):
        loaded_in(Plane, saved(tmp_path, arrays | FAULTS[message](arrays)))


@pytest.mark.parametrize(
    ("kind", "kwargs", "act", "noise"),
    [
        (Windy, {}, np.positive, 0),
        (Delayed, {}, np.positive, 0),
        (Walled, {}, np.ones_like, 0.01),  # mostly pressed against a wall
        (Plane, {}, np.positive, 1),
        (Plane, {}, lambda offset: offset / 1000, 0),
        (Plane, {"start": [90, -70]}, np.positive, 0),
    ],
)
def test_sound_steps_raise_no_alarm(kind, kwargs, act, noise, tmp_path):
    arrays = played(kind(**kwargs), act)
    arrays["observations"] += np.random.default_rng(0).normal(0, noise, arrays["observations"].shape)
    assert len(loaded_in(kind, saved(tmp_path, arrays))) == 300


def test_rewards_take_their_info_from_the_dataset(tmp_path):
    line = {"observations": np.arange(5.0).repeat(2).reshape(5, 2), "actions": np.ones((5, 2)), "terminals": [0] * 5}
    with pytest.raises(UserError, match="Add the key infos/slack"):
        loaded_in(plane(needs_info=True), saved(tmp_path, line))
    path, env = saved(tmp_path, line | {"infos/effort": [1, 2, 4, 8, 99]}), {"env.id": "Tolled-v0"}
    with Trainer(offline(path, "hierarchy", env)) as trainer:
        _, parent, child = (level.replay and level.replay.view for level in trainer.loop.levels)
        reward = trainer.worker.levels()[-1].env.reward
    rows = np.arange(-4, 0)
    assert reward(np.zeros((4, 2)), np.ones((4, 2)), child.get("info", rows)).tolist() == [-2, -3, -5, -9]
    assert parent.get("cost", rows).tolist() == [3, 12, 6, 8]  # from the steps 0, 2, 1 and 3
    assert parent.get("last_cost", rows).tolist() == [2, 8, 4, 8]
    assert next(loaded_in(Tolled, path).batches())["cost"].tolist() == [1, 2, 4, 8]
    facts = loaded_in(Tolled, path, action_repeat=2).table.facts
    assert (facts["cost"][:2].tolist(), facts["last_cost"][:2].tolist()) == ([3, 12], [2, 8])


def test_collect_keeps_the_info_that_rewards_read(tmp_path):
    finish(Trainer(offline(None, "flat", {"env.id": "Tolled-v0", "dataset": {}, "total_steps": 8}), tmp_path / "run"))
    for name in ("demos.npz", "demos-v0"):
        collect(tmp_path / "run", tmp_path / name, episodes=1, noise=0.5)
        table = loaded_in(Tolled, tmp_path / name).table
        assert table.facts["cost"][:4] == pytest.approx(np.abs(table.actions[:4]).sum(1))


def test_a_run_that_began_on_a_misread_file_resumes(tmp_path, monkeypatch):
    arrays = played(Plane())
    path = saved(tmp_path, arrays | {"truncations": arrays["terminals"]})
    with monkeypatch.context() as released:
        released.setattr("hrl_rollout.runs.upgrade.FORMAT", 1)
        released.setattr(DatasetSource, "get_state", lambda self: {"fingerprint": "as one episode"})
        finish(Trainer(offline(path, "flat", {"env.id": "Plane-v0"}), tmp_path / "run"))
    assert finish(Trainer.resume(tmp_path / "run", {"dataset.updates": 40})).loop.levels[0].updates == 40
    saved(tmp_path, played(Plane(), episodes=9) | {"truncations": arrays["terminals"][:117]})
    with pytest.raises(UserError, match="has changed"):
        Trainer.resume(tmp_path / "run")
