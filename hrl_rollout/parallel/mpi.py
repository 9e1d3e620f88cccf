"""MPI ranks: collectives for those that keep in step, and messages for those that do not.

Importing this module loads the MPI library. Only mpi4py's upper-case methods are used, because the lower-case ones
pickle.
"""

import os
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from mpi4py import MPI

from hrl_rollout.core.errors import RunError
from hrl_rollout.core.runtime.packing import pack, unpack
from hrl_rollout.core.types import Array

_EAGER_S = 0.0005  # most waits are shorter, and a sleep would lengthen them
_LONGEST_NAP_S = 0.005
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


class Message(NamedTuple):
    sender: int
    kind: str
    body: Any


class Mailbox:
    """One sender's messages arrive in order. Sending never blocks, and waiting takes in all mail, so none deadlock."""

    def __init__(self, comm: MPI.Intracomm) -> None:
        self._comm = comm
        self._inbox: list[Message] = []
        self._leaving: list[tuple[MPI.Request, bytes]] = []  # MPI reads the bytes until the request is done

    def send(self, ranks: Iterable[int], kind: str, body: Any = None) -> None:
        data = pack([kind, body])
        self._leaving += [(self._comm.Isend([data, MPI.BYTE], rank), data) for rank in ranks]

    def flush(self) -> None:
        """Call this before a long computation: a large message may move only while its sender is in MPI."""
        wait_until(lambda: not self._exchange())

    def has(self, *kinds: str) -> bool:
        self._exchange()
        return any(message.kind in kinds for message in self._inbox)

    def receive(self, *kinds: str) -> Message:
        """Wait for the oldest message of one of these kinds."""
        wait_until(lambda: self.has(*kinds))
        return self._inbox.pop(next(index for index, message in enumerate(self._inbox) if message.kind in kinds))

    def _exchange(self) -> int:
        """Take in what has arrived. Returns how many messages have yet to leave."""
        status = MPI.Status()
        while self._comm.Iprobe(status=status):
            data, sender = bytearray(status.Get_count(MPI.BYTE)), status.Get_source()
            wait_until(self._comm.Irecv([data, MPI.BYTE], sender).Test)
            self._inbox.append(Message(sender, *unpack(bytes(data))))
        self._leaving = [(request, data) for request, data in self._leaving if not request.Test()]
        return len(self._leaving)


def wait_until(happened: Callable[[], object]) -> None:
    """MPI's own blocking calls hold a core. This naps for a twentieth of the wait so far, and signal handlers run."""
    began = time.perf_counter()
    while not happened():
        waited = time.perf_counter() - began
        if waited < _EAGER_S and hasattr(os, "sched_yield"):
            os.sched_yield()
        else:
            time.sleep(min(waited / 20, _LONGEST_NAP_S))
