"""Learners that sample for themselves, and a user's own relabelling."""

import numpy as np
import pytest
from tiny_runs import finish, tiny

from hrl_rollout import Decision, Learner, RandomPolicy, Relabeller, Trainer
from hrl_rollout.core.communicator import Alone
from hrl_rollout.core.errors import UserError
from hrl_rollout.replay.buffer import Facts, ReplayBuffer


class Noting(RandomPolicy):
    def act(self, situation):
        return Decision(super().act(situation).actions, extras={"note": 2 * situation.state[:, 0]})


class Reading(Learner):
    replay_columns = ("note", "steps", "child/obs", "child/new_obs", "child/goal")

    def sample_replay(self, replay, updates, batch_size, rng):
        first, last = replay.bounds()
        rows = np.arange(first, last + 1)
        names = (*self.replay_columns, "child/length", "obs", "new_obs", "actions")
        self.read = {name: replay.get(name, rows) for name in names}

    def update(self, transitions, rng):
        return {}


def test_a_parent_reads_its_extras_and_its_childs_rows_after_a_wrap_and_a_resume(tmp_path):
    parent = {"policy": f"{__name__}:Noting", "learner": f"{__name__}:Reading", "replay": {"capacity": 70}}
    levels = [parent, {"policy": "random", "horizon": 3}]  # the child keeps no replay of its own
    finish(Trainer(tiny(overrides={"levels": levels, "rollout_batch_size": 3}), tmp_path))
    read = finish(Trainer.resume(tmp_path, ["total_steps=400"])).loop.levels[0].learner.read
    length = read["child/length"]
    assert len(length) == 70 and set(length) == {1, 2, 3}
    np.testing.assert_array_equal(length, read["steps"])
    np.testing.assert_array_equal(read["note"], 2 * read["obs"][:, 0])
    np.testing.assert_array_equal(read["child/obs"][:, 0], read["obs"])
    np.testing.assert_array_equal(read["child/goal"][:, 0], read["actions"])
    np.testing.assert_array_equal(read["child/new_obs"][np.arange(70), length - 1], read["new_obs"])
    assert not read["child/obs"][np.arange(3) >= length[:, None]].any()


def test_roles_refuse_a_learner_that_samples_for_itself():
    class OneOfThree(Alone):
        size = 3

    config = tiny(overrides={"levels.0.learner": f"{__name__}:Reading", "distributed.mode": "roles"})
    with pytest.raises(UserError, match="samples for itself"):
        Trainer(config, communicator=OneOfThree())


class Start(Relabeller):
    """First steps only, each with where it started as its goal."""

    replay_columns = ("steps",)

    def choose(self, replay, rows, rng):
        return replay.episode_bounds(rows)[0]

    def goals(self, replay, rows, donors, rng):
        return replay.goal_space.project(replay.get("obs", rows)) * replay.get("steps", rows)[:, None]


def test_a_strategy_that_a_config_names_gets_its_share():
    replay = {"relabel": {"real": 3, f"{__name__}:Start": 1}, "capacity": 999}
    trainer = finish(Trainer(tiny(overrides={"levels.0.replay": replay})))
    rows = trainer.loop.levels[0].replay.sample(1, 2000, np.random.default_rng(0))
    own = (rows.goal == rows.state[..., 2:]).all(-1)
    assert own.mean() == pytest.approx(0.25, abs=0.03)
    assert np.abs(rows.goal[own]).max() <= 0.2  # where episodes start


@pytest.mark.parametrize(
    ("relabel", "message"),
    [
        ({"futur": 1}, "Did you mean 'future'"),
        ({"tiny_runs:Drift": 1}, "subclass of hrl_rollout.Relabeller"),
        ({f"{__name__}:Start": -1}, "greater than or equal to 0"),
    ],
)
def test_a_wrong_strategy_is_refused(relabel, message):
    with pytest.raises(UserError, match=message):
        tiny(overrides={"levels.0.replay.relabel": relabel})


def test_a_column_is_zero_where_it_was_not_recorded_and_a_row_beyond_the_end_is_refused():
    buffer = ReplayBuffer(3)
    for columns in ({}, {"note": np.array([5, 6])}, {}):
        buffer.add({"t": np.arange(2)} | columns)
    replay = Facts(buffer, None)
    assert replay.get("note", np.arange(3, 6)).tolist() == [6, 0, 0]
    for column, row, message in (("t", 6, "episode_bounds"), ("t", 2, "episode_bounds"), ("q", 3, "replay_columns")):
        with pytest.raises(UserError, match=message):
            replay.get(column, np.array([row]))
