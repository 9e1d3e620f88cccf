"""Starting ranks, and telling whether this process is one. Neither needs an MPI library."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from hrl_rollout.core.errors import missing_extra

# Slurm comes last: inside an allocation, mpiexec starts its own helpers with srun.
_VARIABLES = (
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),  # Open MPI
    ("PMI_SIZE", "PMI_RANK"),  # MPICH, Intel MPI, MVAPICH
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),  # srun; a batch script's own shell has no step
)


class Launch(NamedTuple):
    """What the launcher told this process."""

    size: int
    rank: int


def launched() -> Launch | None:
    for size, rank in _VARIABLES:
        if os.environ.get(size, "").isdecimal():
            return Launch(int(os.environ[size]), int(os.environ.get(rank, 0)))
    return None


def launch(ranks: int, arguments: Sequence[str]) -> NoReturn:
    """Become `mpiexec`, so that signals and the exit status need no go-between."""
    # The one beside this Python belongs to the library that mpi4py loads.
    mpiexec = shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")
    if mpiexec is None:
        raise missing_extra("There is no mpiexec. Unless you load a cluster's own MPI, --ranks", "mpi")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # mpiexec reads the terminal, which stops a background job
    os.execv(mpiexec, [mpiexec, "-n", str(ranks), sys.executable, "-m", "hrl_rollout", *arguments])
