"""One process, killed or signalled for real, resumes into the run that it would have been."""

import itertools
import shutil
import signal
from pathlib import Path

import pytest
from processes import COMMAND, forked, run
from tiny_runs import finish, progress, tiny, tiny_file

from hrl_rollout import Trainer


def unbroken(folder: Path, agent: str, overrides: list[str] | tuple[()] = ()) -> list[dict[str, str]]:
    finish(Trainer(tiny(agent, overrides), folder / "unbroken"))
    return progress(folder / "unbroken")


@pytest.mark.parametrize(("agent", "stride"), [("flat", 5), ("hierarchy", 9)])
def test_kills_while_writing_the_folder_lose_nothing(tmp_path: Path, agent: str, stride: int) -> None:
    """A stride of 1 tries every change to a file. Odd ones fall on both openings and renamings."""
    overrides = ["total_steps=120", "steps_per_iteration=40", "levels.0.replay.capacity=30"]
    expected, config = unbroken(tmp_path, agent, overrides), tiny_file(tmp_path, agent, overrides)
    folder, kills = tmp_path / "run", 0
    for change in itertools.count(1, stride):
        status, output = forked(["train", config, "--out", "run"], tmp_path, die_at=change)
        if status == 0:
            break
        assert status == -signal.SIGKILL, output
        kills += 1
        # Until its config is written, a folder holds no run, and `train` takes it.
        finish(Trainer.resume(folder) if (folder / "config.yaml").exists() else Trainer(tiny(agent, overrides), folder))
        assert progress(folder) == expected, f"killed at change {change}"
        assert not list((folder / "checkpoints").rglob("*.partial"))
        shutil.rmtree(folder)
    assert kills * stride > 30


@pytest.mark.parametrize("agent", ["flat", "hierarchy"])
def test_kills_while_collecting_and_while_resuming_lose_nothing(tmp_path: Path, agent: str) -> None:
    statuses = [forked(["train", tiny_file(tmp_path, agent), "--out", "run"], tmp_path, FAULT="SIGKILL 0 15")[0]]
    statuses += [forked(["resume", "run"], tmp_path, die_at=change)[0] for change in (4, 6, 16)]
    assert statuses == [-signal.SIGKILL] * 4
    assert 0 < len(progress(tmp_path / "run")) < 4
    assert forked(["resume", "run"], tmp_path)[0] == 0
    assert progress(tmp_path / "run") == unbroken(tmp_path, agent)


def test_ddpg_resumes_exactly_after_a_kill_while_saving(tmp_path: Path) -> None:
    overrides = ["levels.0.learner.name=ddpg"]
    command = [*COMMAND, "train", tiny_file(tmp_path, "flat", overrides), "--out", "run"]
    status, output = run(command, tmp_path, DIE_SAVING="state-000004")
    assert status == -signal.SIGKILL, output
    assert len(progress(tmp_path / "run")) == 3

    trainer = Trainer.resume(tmp_path / "run")
    assert trainer.iteration == len(progress(tmp_path / "run")) == 2
    finish(trainer)
    assert progress(tmp_path / "run") == unbroken(tmp_path, "flat", overrides)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGUSR1"])
def test_a_signal_saves_in_mid_iteration_and_prints_the_resume_command(tmp_path: Path, name: str) -> None:
    status, output = forked(["train", tiny_file(tmp_path), "--out", "run"], tmp_path, FAULT=f"{name} 0 3")
    assert status == 0
    assert output.endswith("Continue with: hrl-rollout resume run\n")

    trainer = Trainer.resume(tmp_path / "run")
    assert 0 < trainer.loop.env_steps < 80
    finish(trainer)
    assert progress(tmp_path / "run") == unbroken(tmp_path, "flat")


def test_a_second_ctrl_c_does_not_wait_for_the_episode(tmp_path: Path) -> None:
    assert forked(["train", tiny_file(tmp_path), "--out", "run"], tmp_path, FAULT="insist 0 3")[0] == 130
    with Trainer.resume(tmp_path / "run") as trainer:
        assert trainer.loop.env_steps == 0


def test_a_full_disk_is_told_in_a_sentence_and_loses_nothing(tmp_path: Path) -> None:
    status, output = forked(["train", tiny_file(tmp_path), "--out", "run"], tmp_path, FAULT="fill 0 15")
    assert status == 1
    assert "The disk is full" in output
    assert "Traceback" not in output

    trainer = Trainer.resume(tmp_path / "run")
    assert trainer.iteration == 1
    finish(trainer)
    assert progress(tmp_path / "run") == unbroken(tmp_path, "flat")


def test_a_second_process_is_refused_and_changes_nothing(tmp_path: Path) -> None:
    first = Trainer(tiny(), tmp_path / "run")
    first.train()
    status, output = forked(["resume", "run", "total_steps=1e6"], tmp_path)
    assert (status, output.startswith("Error: Another process is training in run.")) == (2, True)
    status, output = forked(["train", tiny_file(tmp_path), "--out", "run"], tmp_path)
    assert (status, output.startswith("Error: run already holds a run.")) == (2, True)
    finish(first)
    assert progress(tmp_path / "run") == unbroken(tmp_path, "flat")
    assert (tmp_path / "run/config.yaml").read_text() == (tmp_path / "unbroken/config.yaml").read_text()
