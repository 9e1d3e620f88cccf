"""`auto` spends little time, or few steps if it is asked to, and the machine's cores change no result."""

import os

import gymnasium
import pytest
from processes import COMMAND, run
from tiny_runs import progress
from toys import Plane

import hrl_rollout
from hrl_rollout import load_config
from hrl_rollout.auto.rules import choose
from hrl_rollout.auto.survey import Survey
from hrl_rollout.core.errors import UserError
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.contract.checker import checkup
from hrl_rollout.envs.families.making import make_env


def test_learning_overlaps_only_where_there_is_much_of_it():
    task, _ = describe(make_env("toys:Plane-v0"))
    open_field = Survey(task, 0, 50, speed=0.5, distance=5, blocked=0.0)
    maze = Survey(task, 0, 800, speed=0.1, distance=20, blocked=0.5)
    assert [any("overlap" in each.settings for each in choose(found)) for found in (open_field, maze)] == [True, False]


def test_the_fewest_steps_are_bought_with_updates():
    quick, sparing = (load_config("toys:Plane-v0", {"minimise": what}) for what in ("time", "steps"))
    assert (quick.levels[0].learner.updates_per_step, quick.rollout_batch_size, quick.overlap) == (1, 4, True)
    assert (sparing.levels[0].learner.updates_per_step, sparing.rollout_batch_size, sparing.overlap) == (2, 2, False)
    with pytest.raises(UserError, match="minimise guides `auto`"):
        load_config("her", "minimise=steps")


class Counted(Plane):
    made = alive = 0

    def __init__(self):
        super().__init__()
        Counted.made, Counted.alive = Counted.made + 1, Counted.alive + 1

    def close(self):
        Counted.alive -= 1


gymnasium.register("Counted-v0", Counted, max_episode_steps=20)


def test_a_run_goes_on_with_the_instance_that_auto_has_checked(tmp_path, monkeypatch):
    checks, trials = [], checkup.run_trials
    monkeypatch.setattr(checkup, "run_trials", lambda *given: checks.append(1) or trials(*given))
    short = {"total_steps": 20, "rollout_batch_size": 1, "levels.0.learner.updates_per_step": 0}
    hrl_rollout.train("Counted-v0", short, tmp_path / "run", quiet=True)
    assert (len(checks), Counted.made, Counted.alive) == (1, 2, 0)
    with pytest.raises(UserError, match="seed"):
        hrl_rollout.train("Counted-v0", {"seed": -1}, tmp_path / "refused")
    assert Counted.alive == 0


@pytest.mark.skipif(len(getattr(os, "sched_getaffinity", lambda _: ())(0)) < 2, reason="needs two cores, and Linux")
def test_one_core_and_two_give_the_same_numbers(tmp_path):
    cores = sorted(os.sched_getaffinity(0))
    for count in (1, 2):
        held = ["taskset", "-c", ",".join(map(str, cores[:count])), *COMMAND]
        short = ["total_steps=400", "stop_at_success=null", f"workers={count}", f"--out={count}"]
        status, output = run([*held, "train", "toys:Plane-v0", *short], tmp_path)
        assert (status, "overlap=true" in output) == (0, True), output
    assert progress(tmp_path / "1") == progress(tmp_path / "2")
    assert progress(tmp_path / "1")[0]["train/q_loss"]
