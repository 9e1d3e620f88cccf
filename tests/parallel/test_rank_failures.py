"""Ranks that are killed, signalled or broken."""

import os
import signal
import sys
import time
from pathlib import Path

import psutil
import pytest
from processes import COMMAND, mpiexec, outcome, run, started, wait_for
from tiny_runs import progress, tiny_file

ABORT_S = 10
TRAIN = [*COMMAND, "train"]
RESUME = [*COMMAND, "resume"]

FINISH = """
import pathlib, sys
from hrl_rollout import Trainer
from tiny_runs import finish, tiny

finish(Trainer.resume(sys.argv[2]))
trainer = finish(Trainer(tiny(sys.argv[1]), "unbroken"))
"""

# A Python user's script in which one rank goes on after the other has left.
ONE_GOES_ON = """
if trainer.communicator.rank == 0:
    pathlib.Path("fault").touch()
    Trainer(tiny())
"""


def since_fault(folder: Path) -> float:
    return time.time() - (folder / "fault").stat().st_mtime


def ended(processes: list[psutil.Process]) -> bool:
    try:
        return all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in processes)
    except psutil.NoSuchProcess:
        return False  # it ended just now; look again


def interrupt(command: list, folder: Path, send, number: int, episode: int) -> tuple[int, str]:
    """Signal the launcher while rank 1 is in an episode, and see every process end."""
    (folder / "fault").unlink(missing_ok=True)
    with started(command, folder, FAULT=f"wait 1 {episode}") as process:
        wait_for(lambda: (folder / "fault").exists() or process.poll() is not None)
        assert process.poll() is None, outcome(process)[1]
        family = psutil.Process(process.pid).children(recursive=True)
        send(process.pid, number)
        result = outcome(process)
    wait_for(lambda: ended(family), ABORT_S)
    return result


def test_two_ranks_resume_a_flat_agent_exactly_whatever_ends_them(tmp_path: Path) -> None:
    train = [*mpiexec(2), *TRAIN, tiny_file(tmp_path), "--out", "run"]
    status, output = run(train, tmp_path, DIE_SAVING="state-000003")
    assert status != 0
    assert len(progress(tmp_path / "run")) == 2, output

    status, output = run([*RESUME, "run", "--ranks", "2"], tmp_path, FAULT="SIGKILL 1 7")
    assert status != 0
    assert since_fault(tmp_path) < ABORT_S

    status, output = run([*RESUME, "run", "--ranks", "2"], tmp_path, FAULT="raise 1 1")
    assert status == 1
    assert since_fault(tmp_path) < ABORT_S
    assert "Rank 1 failed.\nTraceback" in output
    assert output.endswith("ZeroDivisionError: the simulator broke\n")

    status, output = run([*mpiexec(2), *RESUME, "run"], tmp_path, FAULT="fill 0 1")
    assert (status, output.count("The disk is full"), "Traceback" in output) == (1, 1, False)

    status, output = run([*mpiexec(2), sys.executable, "-c", FINISH + ONE_GOES_ON, "flat", "run"], tmp_path)
    assert progress(tmp_path / "run") == progress(tmp_path / "unbroken")
    assert status == 1
    assert since_fault(tmp_path) < ABORT_S
    assert "Rank 1 exited while the others were still training" in output


def test_two_ranks_resume_a_hierarchy_exactly_after_signals_and_kills(tmp_path: Path) -> None:
    folder = "runs/hierarchy"
    train, resume = [*TRAIN, tiny_file(tmp_path, "hierarchy"), "--ranks", "2"], [*RESUME, folder, "--ranks", "2"]
    for command, send, number in [
        (train, os.killpg, signal.SIGINT),  # as Ctrl-C does
        (resume, os.kill, signal.SIGTERM),
        ([*mpiexec(2), *RESUME, folder], os.kill, signal.SIGUSR1),
    ]:
        status, output = interrupt(command, tmp_path, send, number, episode=1)
        assert status == 0, output
        assert output.count(f"Training in {folder} on 2 ranks.") == 1
        assert output.count(f"Continue with: hrl-rollout resume {folder} --ranks 2\n") == 1
    assert [path.name for path in (tmp_path / "runs").iterdir()] == ["hierarchy"]

    assert interrupt(resume, tmp_path, os.kill, signal.SIGKILL, episode=3)[0] == -signal.SIGKILL
    assert run(resume, tmp_path, DIE_SAVING="-1-0.npz")[0] != 0  # between two levels' replay
    assert 0 < len(progress(tmp_path / folder)) < 4

    assert run([*mpiexec(2), sys.executable, "-c", FINISH, "hierarchy", folder], tmp_path) == (0, "")
    assert progress(tmp_path / folder) == progress(tmp_path / "unbroken")


@pytest.mark.parametrize(
    ("wrapper", "arguments", "message"),
    [
        ([], ["total_step=1"], "Did you mean 'total_steps'?"),
        ([], ["--ranks", "3"], "--ranks asks for 3, but the launcher started 2."),
        # Without this channel to the launcher, each process is rank 0 of 1, as under another MPI's mpiexec.
        (["env", "-u", "PMI_FD"], [], "the launcher belongs to another MPI"),
        (["env", "-u", "PMI_FD", "PMIX_RANK=0"], [], "the launcher belongs to another MPI"),  # as under Open MPI's
        (["env", "MPI4PY_LIBMPI=missing/libmpi.so"], [], "pip install '.[mpi]'"),
    ],
    ids=["config", "ranks", "wrong-mpiexec", "pmix-mpiexec", "no-library"],
)
def test_a_mistake_is_told_once_with_status_2(tmp_path: Path, wrapper: list, arguments: list, message: str) -> None:
    status, output = run([*mpiexec(2), *wrapper, *TRAIN, "her", *arguments], tmp_path)
    assert status == 2
    assert message in output
    assert len(output.splitlines()) == 1, output
    assert not (tmp_path / "runs").exists()
