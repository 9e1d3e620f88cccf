"""Dealing a node's GPUs out to its ranks, which would otherwise all take the first."""

import os
import shutil
import subprocess

_LOCAL_RANKS = ("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID")  # mpiexec's outrank srun's


def take_own_gpu() -> None:
    """Hide every GPU but this rank's. CUDA reads the choice once, so call this before MPI or TensorFlow starts it."""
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
