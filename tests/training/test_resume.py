"""Resuming with changes, and starting a level from another run's."""

from pathlib import Path

import numpy as np
import pytest
from tiny_runs import finish, progress, tiny

from hrl_rollout import Trainer
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.runtime.packing import pack
from hrl_rollout.runs.loading import open_run


@pytest.mark.parametrize("agent", ["flat", "hierarchy"])
def test_a_larger_budget_continues_as_if_it_had_been_given_at_first(tmp_path: Path, agent: str) -> None:
    finish(Trainer(tiny(agent, ["total_steps=160"]), tmp_path / "short"))
    with Trainer.resume(tmp_path / "short") as spent:
        assert spent.done
    longer = finish(Trainer.resume(tmp_path / "short", ["total_steps=320"]))
    whole = finish(Trainer(tiny(agent), tmp_path / "whole"))
    assert progress(tmp_path / "short") == progress(tmp_path / "whole")
    assert pack(longer.loop.get_state()["students"]) == pack(whole.loop.get_state()["students"])
    assert open_run(tmp_path / "short").config.total_steps == 320


def test_a_run_that_stopped_at_success_goes_on_only_if_asked(tmp_path: Path) -> None:
    assert finish(Trainer(tiny("flat", ["stop_at_success=0"]), tmp_path)).iteration == 1
    assert finish(Trainer.resume(tmp_path)).iteration == 1
    assert finish(Trainer.resume(tmp_path, ["stop_at_success=null"])).iteration == 4


def test_what_would_change_the_agent_is_refused(tmp_path: Path) -> None:
    Trainer(tiny(), tmp_path).close()
    with pytest.raises(UserError, match="cannot change `levels`"):
        Trainer.resume(tmp_path, ["levels.0.noise_eps=0.5"])
    with pytest.raises(UserError, match="There is no run in"):
        Trainer.resume(tmp_path / "elsewhere")


@pytest.fixture
def source(tmp_path: Path) -> Path:
    finish(Trainer(tiny("flat", ["total_steps=80"]), tmp_path / "source"))
    return tmp_path / "source"


@pytest.mark.parametrize("frozen", [True, False])
def test_a_level_starts_from_another_run_and_stays_there_if_frozen(tmp_path: Path, source: Path, frozen: bool) -> None:
    saved = open_run(source).policies["default_policy"]
    overrides = {"levels.2.init_from": {"run": str(source), "level": 0}, "levels.2.frozen": frozen}
    with Trainer(tiny("hierarchy", overrides), tmp_path / "run") as trainer:
        assert pack(trainer.policies["level_2"].get_state()) == pack(saved.get_state())
        parent = trainer.policies["level_1"].weights["actor"]
        trainer.train()
    source.rename(tmp_path / "moved")  # the new run holds its own copy

    policies = finish(Trainer.resume(tmp_path / "run")).policies
    assert (pack(policies["level_2"].get_state()) == pack(saved.get_state())) == frozen
    assert not np.array_equal(policies["level_1"].weights["actor"], parent)


def test_a_level_that_does_not_fit_is_refused_and_leaves_no_folder(tmp_path: Path, source: Path) -> None:
    overrides = {"levels.0.init_from": {"run": str(source), "level": 0}, "levels.0.options.hidden": [4]}
    with pytest.raises(UserError, match=r"options.hidden is \[8\] there and \[4\] here"):
        Trainer(tiny("flat", overrides), tmp_path / "run")
    assert not (tmp_path / "run").exists()
