"""What can be checked about ranks without starting any."""

import os
import signal
import socket
from pathlib import Path

import pytest
from processes import forked, outcome, run, started, wait_for
from tiny_runs import tiny_file

from hrl_rollout.core.errors import UserError
from hrl_rollout.distributed import launcher
from hrl_rollout.distributed.world import cores_per_rank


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
        (tmp_path / name).write_text(f"#!/bin/bash\n{text}\n")
        (tmp_path / name).chmod(0o755)
    command = ["bash", Path(__file__).parents[2] / "experiments/slurm.sh", "run", "her", "seed=1"]
    variables = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "SLURM_JOB_ID": "7"}

    with started(command, tmp_path, **variables) as job:
        wait_for((tmp_path / "calls").exists)
        job.send_signal(signal.SIGUSR1)
        assert outcome(job) == (0, "")
    (tmp_path / "run").mkdir()
    (tmp_path / "run/config.yaml").touch()
    assert run(command, tmp_path, **variables) == (2, "")
    calls = (tmp_path / "calls").read_text().splitlines()
    assert calls == ["hrl-rollout train her seed=1 --out run", "saved", "requeue 7", "hrl-rollout resume run"]
