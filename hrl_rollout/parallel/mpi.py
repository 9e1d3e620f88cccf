"""The communicator of MPI ranks. Importing this module loads the MPI library.

Only mpi4py's upper-case methods are used, because the lower-case ones pickle.
"""

import os
from typing import Any

import numpy as np
from mpi4py import MPI

from hrl_rollout.core.errors import RunError
from hrl_rollout.core.packing import pack, unpack
from hrl_rollout.core.types import Array
from hrl_rollout.parallel.mailbox import Mailbox
from hrl_rollout.parallel.waiting import wait_until

_LEAVING = -1


def would_refuse_launcher() -> bool:
    """An MPICH built without PMIx, as the wheel is, crashes under a launcher that offers only that, as Open MPI's."""
    if "PMIX_RANK" not in os.environ or {"PMI_FD", "PMI_PORT"} & os.environ.keys() or MPI.Is_initialized():
        return False
    build = MPI.Get_library_version().lower()
    return "mpich configure" in build and "pmix" not in build


class MpiCommunicator:
    def __init__(self, comm: MPI.Intracomm = MPI.COMM_WORLD) -> None:
        if not MPI.Is_initialized():
            MPI.Init_thread()
        self._comm = comm.Dup()  # so that a user's own messages never meet these
        self.rank = self._comm.Get_rank()
        self.size = self._comm.Get_size()
        self.mailbox = Mailbox(self._comm)

    def gather(self, state: Any) -> list[Any]:
        data = b"" if state is None else pack(state)
        lengths = self._meet(len(data))
        received = np.empty(lengths.sum(), np.uint8)
        wait_until(self._comm.Iallgatherv([data, MPI.BYTE], [received, lengths.tolist(), MPI.BYTE]).Test)
        parts = np.split(received, lengths.cumsum()[:-1])
        return [unpack(part.tobytes()) if len(part) else None for part in parts]

    def mean(self, vector: Array) -> Array:
        total = np.array(vector, np.result_type(vector, np.float32), order="C")
        self._meet(total.nbytes)
        wait_until(self._comm.Iallreduce(MPI.IN_PLACE, total).Test)
        total /= self.size
        return total

    def leave(self) -> None:
        """Wait for the others to finish. Any that go on instead raise an error, and do not hang."""
        if not MPI.Is_finalized():
            self._exchange(_LEAVING)

    def abort(self, status: int) -> None:
        MPI.COMM_WORLD.Abort(status)

    def _meet(self, length: int) -> Array:
        """Every rank's message length. The long wait is here, so that the data then moves between wakeful ranks."""
        lengths = self._exchange(length)
        if _LEAVING in lengths:
            raise RunError(f"Rank {lengths.argmin()} exited while the others were still training.")
        return lengths

    def _exchange(self, number: int) -> Array:
        own, numbers = np.array([number], np.int64), np.empty(self.size, np.int64)
        wait_until(self._comm.Iallgather(own, numbers).Test)
        return numbers
