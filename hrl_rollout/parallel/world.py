"""This process's place among the ranks: joining them, sharing cores with them, and ending them all."""

from __future__ import annotations

import atexit
import math
import os
import socket
import sys
import time
import traceback
from types import TracebackType
from typing import TYPE_CHECKING, NoReturn

from hrl_rollout.core.communicator import Alone, Communicator
from hrl_rollout.core.errors import UserError, missing_extra
from hrl_rollout.parallel.launcher import Launch, launched, take_own_gpu

if TYPE_CHECKING:
    from hrl_rollout.parallel.mpi import MpiCommunicator

_HEAD_START_S = 2.0  # for rank 0 to meet the same fault, tidy the run folder and tell of it
_FORWARDING_S = 0.2  # for the launcher to pass on what was printed

_joined: MpiCommunicator | None = None


def world() -> Communicator:
    """The ranks that a launcher started this process among. A lone process never touches MPI."""
    global _joined
    launch = launched()
    if launch is None or launch.size == 1:
        return Alone()
    if _joined is None:
        take_own_gpu()
        try:
            _joined = _join(launch)
        except UserError:
            if launch.rank:  # rank 0 tells, and a launcher may kill it as soon as another exits
                time.sleep(_HEAD_START_S)
                raise SystemExit(2) from None
            raise
        sys.excepthook = _on_uncaught
        atexit.register(_joined.leave)
    return _joined


def cores_per_rank(communicator: Communicator) -> int:
    """This rank's share of the cores that it may run on."""
    own = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))
    node = socket.gethostname()
    places = communicator.gather([node, sorted(own)])
    rivals = sum(their_node == node and not own.isdisjoint(cores) for their_node, cores in places)
    return max(1, len(own) // rivals)


def fail(message: str, status: int) -> NoReturn:
    """Print `message` and end every rank. Where many fail alike, the first to speak ends the rest unheard."""
    if _joined and _joined.rank:
        time.sleep(_HEAD_START_S * (1 + math.log(_joined.rank, _joined.size)))
    try:
        print(message, file=sys.stderr, flush=True)
        sys.stdout.flush()
    finally:  # even if the full disk holds the log too
        if _joined:
            time.sleep(_FORWARDING_S)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # MPI would add a notice that reads like a crash
            _joined.abort(status)
    sys.exit(status)


def _join(launch: Launch) -> MpiCommunicator:
    import mpi4py

    if "mpi4py.MPI" not in sys.modules:  # look at the library before starting it
        mpi4py.rc(initialize=False, finalize=True)
    try:
        from hrl_rollout.parallel import mpi
    except (ImportError, RuntimeError):
        cause = "mpi4py cannot load an MPI library. Unless you load a cluster's own, training on several ranks"
        raise missing_extra(cause, "mpi") from None
    communicator = None if mpi.would_refuse_launcher() else mpi.MpiCommunicator()
    if communicator is None or communicator.size != launch.size:
        raise UserError(
            f"The launcher started {launch.size} processes, but MPI cannot join them: the launcher belongs to another "
            f"MPI than the library that mpi4py loads. Use `--ranks {launch.size}` or that library's own mpiexec, or "
            "give srun its `--mpi` option."
        )
    return communicator


def _on_uncaught(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """Python would only end this rank, and leave the others waiting for it."""
    assert _joined is not None
    fail(f"Rank {_joined.rank} failed.\n{''.join(traceback.format_exception(kind, error, trace)).rstrip()}", 1)
