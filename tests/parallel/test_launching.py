"""What can be checked about ranks without starting any."""

import os
import signal
import socket
import sys
from pathlib import Path

import psutil
import pytest
from processes import COMMAND, forked, mpiexec, outcome, run, started, wait_for
from tiny_runs import tiny_file

from hrl_rollout.core.errors import UserError
from hrl_rollout.parallel import launcher
from hrl_rollout.parallel.launcher import take_own_gpu
from hrl_rollout.parallel.world import cores_per_rank


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"PMI_SIZE": "4", "PMI_RANK": "3"}, (4, 3)),
        ({"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_RANK": "1"}, (2, 1)),
        ({"SLURM_STEP_NUM_TASKS": "8", "SLURM_PROCID": "5"}, (8, 5)),
        ({"SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": "1", "PMI_SIZE": "64", "PMI_RANK": "40"}, (64, 40)),
        ({"SLURM_NTASKS": "8", "SLURM_PROCID": "0"}, None),  # a batch script's own shell
    ],
)
def test_a_launcher_is_known_by_its_variables(monkeypatch, variables: dict[str, str], expected) -> None:
    monkeypatch.setattr(os, "environ", variables)
    assert launcher.launched() == expected


def stand_in(folder: Path, name: str, text: str) -> None:
    (folder / name).write_text(f"#!/bin/bash\n{text}\n")
    (folder / name).chmod(0o755)


@pytest.mark.parametrize(
    ("variables", "terminal", "leads_session", "expected"),
    [
        ({}, "/dev/pts/0", False, None),
        ({"PMI_SIZE": "4"}, "/dev/pts/0", False, None),  # srun --mpi=pmi2 --pty bash
        ({}, "/dev/pts/0", True, (4, 0)),  # srun --pty hrl-rollout
        ({}, None, False, (4, 0)),  # srun wrapper.sh
        ({"OMPI_COMM_WORLD_SIZE": "2"}, "/dev/pts/0", False, (2, 0)),  # mpiexec, typed in that shell
    ],
)
def test_a_command_typed_in_a_slurm_shell_is_no_rank(monkeypatch, variables, terminal, leads_session, expected) -> None:
    monkeypatch.setattr(os, "environ", {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"} | variables)
    monkeypatch.setattr(psutil.Process, "terminal", lambda _: terminal)
    monkeypatch.setattr(os, "getsid", lambda _: os.getpid() if leads_session else 1)
    assert launcher.launched() == expected


def test_ranks_are_launched_once_from_a_step_that_offers_no_mpi(tmp_path: Path) -> None:
    train = ["train", tiny_file(tmp_path), "total_steps=10", "--ranks"]
    step = {"SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": "1"}
    assert forked([*train, 2], tmp_path, **step) == (0, "")
    status, output = forked([*train, 3], tmp_path, **step)
    assert (status, "Give srun --ntasks=1" in output) == (2, True)
    assert not (tmp_path / "runs").exists()

    status, output = run([*COMMAND, *train, 2], tmp_path, **step | {"SLURM_PROCID": "0"})
    assert (status, output.count("on 2 ranks")) == (0, 1), output


OPEN_MPI = """
[ "$1" = --version ] && exec echo "mpiexec (Open MPI) 5.0.11"
trap 'echo saved; exit 0' USR1
trap 'echo killed; exit 1' INT TERM
sleep 0.2; echo "$@" > arguments
for _ in $(seq 600); do sleep 0.1; done
"""
LAUNCH = """
import sysconfig
from hrl_rollout.parallel.launcher import launch

sysconfig.get_path = lambda _: "."
launch(3, ["train"])
"""


@pytest.mark.parametrize(
    ("send", "number", "expected"),
    [
        (os.kill, signal.SIGTERM, (0, "saved\n")),
        (os.killpg, signal.SIGINT, (0, "saved\n")),  # as Ctrl-C does
        (os.kill, signal.SIGKILL, (-signal.SIGKILL, "killed\n")),
    ],
)
def test_open_mpis_launcher_is_asked_to_stop_by_the_one_signal_that_it_passes_on(tmp_path, send, number, expected):
    stand_in(tmp_path, "mpiexec", OPEN_MPI)
    with started([sys.executable, "-c", LAUNCH], tmp_path) as process:
        wait_for((tmp_path / "arguments").exists)
        send(process.pid, number)
        assert outcome(process) == expected
    assert (tmp_path / "arguments").read_text().startswith("--oversubscribe --bind-to none -n 3 ")


@pytest.mark.parametrize(
    ("variables", "driver", "expected"),
    [
        ({"MPI_LOCALRANKID": "0"}, "echo GPU-a; echo GPU-b", "GPU-a"),
        ({"OMPI_COMM_WORLD_LOCAL_RANK": "3", "SLURM_LOCALID": "0"}, "echo GPU-a; echo GPU-b", "GPU-b"),
        ({"SLURM_LOCALID": "1", "CUDA_VISIBLE_DEVICES": "4,6"}, "echo GPU-a; echo GPU-b", "6"),
        ({"SLURM_LOCALID": "1", "CUDA_VISIBLE_DEVICES": "5"}, "echo GPU-a; echo GPU-b", "5"),
        ({"SLURM_LOCALID": "1", "CUDA_VISIBLE_DEVICES": ""}, "echo GPU-a; echo GPU-b", ""),
        ({"SLURM_LOCALID": "1"}, "echo No devices were found; exit 6", None),
        ({"SLURM_LOCALID": "1"}, None, None),
    ],
)
def test_a_nodes_ranks_take_its_gpus_in_turn(monkeypatch, tmp_path: Path, variables, driver, expected) -> None:
    if driver:
        stand_in(tmp_path, "nvidia-smi", driver)
    monkeypatch.setattr(os, "environ", variables | {"PATH": str(tmp_path)})
    take_own_gpu()
    assert os.environ.get("CUDA_VISIBLE_DEVICES") == expected


def test_joining_the_ranks_chooses_the_gpu(tmp_path: Path) -> None:
    script = "import os; from hrl_rollout.parallel.world import world\n"
    script += "assert world().gather(os.environ['CUDA_VISIBLE_DEVICES']) == ['4', '6']"
    assert run([*mpiexec(2), sys.executable, "-c", script], tmp_path, CUDA_VISIBLE_DEVICES="4,6") == (0, "")


def test_no_mpiexec_names_the_extra(monkeypatch) -> None:
    monkeypatch.setattr(launcher.shutil, "which", lambda *_, **__: None)
    with pytest.raises(UserError, match=r"no mpiexec.*pip install '.\[mpi\]'"):
        launcher.launch(2, [])


def test_one_process_needs_no_mpi_library(tmp_path: Path) -> None:
    arguments = ["train", tiny_file(tmp_path), "total_steps=10", "distributed.mode=roles", "--ranks", "1"]
    status, output = forked(arguments, tmp_path, MPI4PY_LIBMPI="missing/libmpi.so")
    assert status == 0, output


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ([(True, range(8))], 4),
        ([(True, range(8))] * 15, 1),
        ([(False, range(8))] * 15, 8),  # on other nodes
        ([(True, range(8, 16))], 8),  # bound to cores of their own
    ],
)
def test_threads_are_shared_only_with_ranks_on_the_same_cores(monkeypatch, others: list, expected: int) -> None:
    class Peers:
        def gather(self, own):
            return [own, *([socket.gethostname() if near else "elsewhere", list(cores)] for near, cores in others)]

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    assert cores_per_rank(Peers()) == expected


def test_the_slurm_script_trains_then_requeues_at_the_limit_then_resumes(tmp_path: Path) -> None:
    stand_ins = {
        "srun": 'trap "echo saved >> calls; exit 0" USR1; echo "$@" >> calls\n'
        "[ -d run ] && exit 2; for _ in $(seq 600); do sleep 0.1; done",
        "scontrol": 'echo "$@" >> calls',
    }
    for name, text in stand_ins.items():
        stand_in(tmp_path, name, text)
    command = ["bash", Path(__file__).parents[2] / "experiments/slurm.sh", "run", "her", "--seed", "1", "threads=2"]
    variables = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "SLURM_JOB_ID": "7"}

    with started(command, tmp_path, **variables) as job:
        wait_for((tmp_path / "calls").exists)
        job.send_signal(signal.SIGUSR1)
        assert outcome(job) == (0, "")
    (tmp_path / "run").mkdir()
    (tmp_path / "run/config.yaml").touch()
    assert run(command, tmp_path, **variables) == (2, "")
    calls = (tmp_path / "calls").read_text().splitlines()
    assert calls == [
        "--kill-on-bad-exit=1 hrl-rollout train her seed=1 threads=2 --out run",
        "saved",
        "requeue 7",
        "--kill-on-bad-exit=1 hrl-rollout resume run seed=1 threads=2",
    ]
