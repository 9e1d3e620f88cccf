"""Messages from one rank to another, for ranks that do not keep in step."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from mpi4py import MPI

from hrl_rollout.core.packing import pack, unpack
from hrl_rollout.parallel.waiting import wait_until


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
