"""Starting ranks, and what a launcher tells each: its number, and so its GPU. None of it needs an MPI library."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

import psutil

from hrl_rollout.core.errors import UserError, missing_extra

# Slurm comes last: inside an allocation, mpiexec starts its own helpers with srun.
_VARIABLES = (
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),  # Open MPI
    ("PMI_SIZE", "PMI_RANK"),  # MPICH, Intel MPI, MVAPICH, and srun --mpi=pmi2
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),  # srun; a batch script's own shell has no step
)
_LOCAL_RANKS = ("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID")  # mpiexec's outrank srun's
_OFFERS_OF_MPI = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_RANK"}
_SET_BY_MPIEXEC = {"OMPI_COMM_WORLD_SIZE", "MPI_LOCALRANKID"}
_PR_SET_PDEATHSIG = 1  # from linux/prctl.h

SAME_PRESS_NS = 10**9  # wrappers such as `timeout` deliver one Ctrl-C twice


class Launch(NamedTuple):
    """What the launcher told this process."""

    size: int
    rank: int


def launched() -> Launch | None:
    if _typed_in_a_slurm_shell():
        return None
    for size, rank in _VARIABLES:
        if os.environ.get(size, "").isdecimal():
            return Launch(int(os.environ[size]), int(os.environ.get(rank, 0)))
    return None


def leave_step_without_mpi(ranks: int) -> None:
    """For `--ranks`: where srun gave its tasks no way to join, the first goes on alone, and the rest end."""
    if (step := launched()) and _OFFERS_OF_MPI.isdisjoint(os.environ):
        if step.rank and step.size != ranks:
            raise UserError(f"--ranks asks for {ranks}, but srun started {step.size} tasks. Give srun --ntasks=1.")
        if step.rank:
            sys.exit(0)
        del os.environ["SLURM_STEP_NUM_TASKS"]


def launch(ranks: int, arguments: Sequence[str]) -> NoReturn:
    """Become `mpiexec`, so that signals and the exit status need no go-between. Only Open MPI's needs one."""
    # The one beside this Python belongs to the library that mpi4py loads.
    mpiexec = shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")
    if mpiexec is None:
        raise missing_extra("There is no mpiexec. Unless you load a cluster's own MPI, --ranks", "mpi")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # mpiexec reads the terminal, which stops a background job
    os.environ.setdefault("SLURM_OVERLAP", "1")  # or its srun would wait for the cores that this shell's step holds
    job = ["-n", str(ranks), sys.executable, "-m", "hrl_rollout", *arguments]
    version = subprocess.run([mpiexec, "--version"], capture_output=True, text=True).stdout
    if "Open MPI" in version or "OpenRTE" in version:
        sys.exit(_stand_by([mpiexec, "--oversubscribe", "--bind-to", "none", *job]))  # as MPICH does unasked
    os.execv(mpiexec, [mpiexec, *job])


def _stand_by(command: list[str]) -> int:
    """Run Open MPI's launcher, which kills its ranks at SIGINT or SIGTERM, and send it SIGUSR1 in their place."""
    # In a session of its own, it does not hear the terminal's Ctrl-C.
    launcher = subprocess.Popen(command, start_new_session=True, preexec_fn=_end_with_parent)
    signalled: list[int] = []

    def pass_on(number: int, frame: object) -> None:
        signalled.append(time.monotonic_ns())
        insists = number == signal.SIGINT and signalled[-1] - signalled[0] > SAME_PRESS_NS
        launcher.send_signal(signal.SIGTERM if insists else signal.SIGUSR1)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, pass_on)
    status = launcher.wait()
    return status if status >= 0 else 128 - status


def _end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _typed_in_a_slurm_shell() -> bool:
    """The shell of `srun --pty` or `salloc` hands down the variables of a task, but no other task runs this command.

    Of the processes that srun starts, only that shell has a terminal, and it leads the session.
    """
    if "SLURM_STEP_NUM_TASKS" not in os.environ or not _SET_BY_MPIEXEC.isdisjoint(os.environ):
        return False
    return psutil.Process().terminal() is not None and os.getsid(0) != os.getpid()


def take_own_gpu() -> None:
    """Or a node's ranks all take the first. CUDA reads the choice once, so call this before MPI or TensorFlow do."""
    local_rank = next((int(os.environ[name]) for name in _LOCAL_RANKS if name in os.environ), None)
    if local_rank is not None and len(gpus := _visible_gpus()) > 1:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpus[local_rank % len(gpus)]


def _visible_gpus() -> list[str]:
    """Those that the user or the scheduler allows, or else all."""
    if (allowed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return allowed.replace(",", " ").split()
    if not shutil.which("nvidia-smi"):
        return []
    query = subprocess.run(["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True)
    return [] if query.returncode else query.stdout.split()
