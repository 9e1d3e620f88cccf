"""A trained level in a task that has further observations."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from tiny_runs import Walk, finish, tiny

from hrl_rollout import Trainer
from hrl_rollout.analysis.sweeps.planning import plan
from hrl_rollout.analysis.sweeps.running import Sweep
from hrl_rollout.config.yaml_text import dump_yaml
from hrl_rollout.core.errors import RunError, UserError
from hrl_rollout.policies.widening import widened
from hrl_rollout.runs.loading import open_run


class Richer(Walk):
    """Its observation is longer by `more` numbers, and has an entry of one number for each of `keys`."""

    def __init__(self, more=0, keys=()):
        super().__init__()
        self._more, self._keys = more, keys
        further = {key: spaces.Box(-9, 9, (1,), np.float64) for key in keys}
        longer = {"observation": spaces.Box(-9, 9, (2 + more,), np.float64)}
        self.observation_space = spaces.Dict(dict(self.observation_space) | longer | further)

    def _observe(self):
        observation, success = super()._observe()
        observation["observation"] = np.append(self._position, self.np_random.uniform(-9, 9, self._more))
        return observation | {key: self.np_random.uniform(-9, 9, 1) for key in self._keys}, success


gymnasium.register("Richer-v0", Richer, max_episode_steps=10)


def richer(more=0, keys=(), **env):
    return {"env": {"id": f"{__name__}:Richer-v0", "kwargs": {"more": more, "keys": list(keys)}} | env}


def trained(folder, changes):
    finish(Trainer(tiny("flat", {"total_steps": 80} | changes), folder))
    return open_run(folder).policies["default_policy"]


def reusing(folder, changes, top="landmarks", **child):
    level = tiny().levels[0].model_dump(mode="json") | {"horizon": 3, "init_from": {"run": str(folder), "level": 0}}
    parent = {"policy": top, "learner": None if top == "landmarks" else "tiny_runs:Drift"}
    return tiny("flat", {"levels": [parent, level | child], "total_steps": 80} | changes)


@pytest.mark.parametrize("top", ["landmarks", "actor-critic"])
@pytest.mark.parametrize("frozen", [True, False])
def test_a_child_acts_as_it_did_among_further_entries(tmp_path, top, frozen):
    old = trained(tmp_path / "old", richer(keys=["wind"]))
    config = reusing(tmp_path / "old", richer(2, ["rain", "wind"]), top, frozen=frozen)
    states, goals = np.random.default_rng(0).uniform(-1, 1, (5, 8)), np.float32([0.5, -0.5])
    before = old.greedy(states[:, [0, 1, 5, 6, 7]], goals, compute_Q=True)  # x, y, two more, rain, wind, x, y
    with Trainer(config, tmp_path / "new") as trainer:
        assert trainer.worker.policy.task.extra_keys == ("rain", "wind")
        now = trainer.policies["level_1"].greedy(states, goals, compute_Q=True)
        np.testing.assert_allclose([*now.actions.T, now.q], [*before.actions.T, before.q], atol=1e-6)
        trainer.train()
    after = open_run(tmp_path / "new").policies["level_1"].greedy(states, goals)
    assert np.allclose(after.actions, before.actions, atol=1e-6) == frozen


def test_a_front_end_and_further_critics_are_widened_too():
    def policy(more):
        changes = richer(more) | {"levels.0.options.front_end": "linear", "levels.0.learner": None}
        with Trainer(tiny("flat", changes)) as trainer:
            return trainer.worker.policy

    old, new, rng = policy(0), policy(1), np.random.default_rng(0)
    old.add_critics(2, rng)
    old.weights = {name: np.float32(rng.normal(0, 0.3, each.shape)) for name, each in old.weights.items()}
    del old.networks["twin"]  # as in a loaded run, which has no learner
    new.set_state(widened(old, new, np.arange(2)))
    old.networks["twin"] = old.networks["critic"]
    new.add_critics(2, rng)
    states, goals = np.float32(rng.normal(size=(4, 5))), np.ones((4, 2), np.float32)
    np.testing.assert_allclose(new.values(states, goals, 2), old.values(states[:, [0, 1, 3, 4]], goals, 2), atol=1e-5)


def test_with_a_history_the_child_is_kept_to_what_it_saw(tmp_path):
    old = trained(tmp_path, richer(history=1))
    with pytest.raises(UserError, match=r"Set options\.observation_range to what it saw"):
        Trainer(reusing(tmp_path, richer(1, history=1)))
    config = reusing(tmp_path, richer(1, history=1) | {"levels.1.options.observation_range": [0, 2]}, frozen=True)
    assert np.array_equal(finish(Trainer(config)).policies["level_1"].weights["actor"], old.weights["actor"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (richer(0, ["wind"]), "saw observation 2, and this level does not"),
        (richer(1, ["rain"]), "saw observation 3, and this level does not"),
        (richer(1, ["wind"]) | {"levels.1.options.observation_range": [1, 4]}, "saw observation 0"),
        (
            richer(1, ["wind"])
            | {"levels.0.policy": "random", "levels.0.options": {}, "levels.1.goal.achieved_dims": [1, 0]},
            "the goal's place in the state",
        ),
    ],
)
def test_a_child_that_would_miss_an_input_is_refused(tmp_path, changes, message):
    trained(tmp_path, richer(1, ["wind"]))
    with pytest.raises(UserError, match=message):
        Trainer(reusing(tmp_path, changes))


def test_each_seed_starts_from_its_own_source(tmp_path):
    saved = [trained(tmp_path / f"old-{seed}", {"seed": seed}) for seed in (3, 4)]
    for seed, old in zip((3, 4), saved, strict=True):
        with Trainer(reusing(tmp_path / "old-{seed}", {"seed": seed})) as trainer:
            assert np.array_equal(trainer.policies["level_1"].weights["actor"], old.weights["actor"])


def test_a_sweep_does_not_start_a_run_whose_source_has_failed(tmp_path, monkeypatch):
    def complete(self, job):
        if (job.case, job.config.seed) == ("old", 1):
            raise RunError("it broke")
        return "done"

    monkeypatch.setattr(Sweep, "_complete", complete)
    start = {"levels.0.init_from": {"run": str(tmp_path / "old/seed-{seed}"), "level": 0}}
    (tmp_path / "sweep.yaml").write_text(
        dump_yaml({"base": "bit-flip", "cases": {"old": {}, "new": start}, "seeds": [0, 1]})
    )
    outcomes = Sweep().run(plan(tmp_path / "sweep.yaml", tmp_path), at_once=4)
    states = {(each.job.case, each.job.config.seed): each.state for each in outcomes}
    assert states == {("old", 0): "done", ("new", 0): "done", ("old", 1): "failed", ("new", 1): "failed"}
