"""Messages between a run and a process that it started: arrays in shared memory, the rest over a socket.

Observations and `info` may hold any object, so the rest is pickled. No other process can open either of the two.
"""

import copyreg
import io
import mmap
import os
import pickle
import select
import socket
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

_SHARED_BYTES = 2**24  # only the pages in use take memory, and arrays that do not fit take the socket
_HEADER_BYTES = 8

GONE = (EOFError, ConnectionError, pickle.UnpicklingError)

End = tuple[int, int]
"""The file descriptors of a socket, and of the shared memory."""


def _reduce_array(array: Any) -> Any:
    if array.dtype.kind in "biuf" and array.flags.c_contiguous and array.flags.writeable:
        return np.ndarray, (array.shape, array.dtype.str, pickle.PickleBuffer(array))
    return array.__reduce__()


# NumPy's own way pickles each dtype as an object, which is slow for what is sent at every step.
_QUICKER: dict[type, Any] = {np.ndarray: _reduce_array}
_QUICKER |= dict.fromkeys((np.bool_, np.float32, np.float64), lambda number: (type(number), (number.item(),)))


def open_ends() -> tuple[End, End]:
    with open(os.memfd_create("arrays"), "wb") if hasattr(os, "memfd_create") else tempfile.TemporaryFile() as memory:
        memory.truncate(_SHARED_BYTES)
        near, far = ((each.detach(), os.dup(memory.fileno())) for each in socket.socketpair())
    return near, far


class Channel:
    """The two ends take turns to send, since they write to the same memory."""

    def __init__(self, end: End) -> None:
        os.set_inheritable(end[0], False)
        self._socket = socket.socket(fileno=end[0])
        self._socket.setblocking(True)  # whatever default timeout the program has set
        self._incoming = self._socket.makefile("rb")
        self._memory = mmap.mmap(end[1], _SHARED_BYTES)
        os.close(end[1])
        self._arrivals = select.poll()
        self._arrivals.register(end[0], select.POLLIN)

    def pack(self, message: object) -> bytes:
        """Put the arrays in place, and return what is left to `send`."""
        self._memory.seek(0)
        pickler = pickle.Pickler(packed := io.BytesIO(), protocol=5, buffer_callback=self._share)
        pickler.dispatch_table = copyreg.dispatch_table | _QUICKER
        pickler.dump(message)
        return packed.getvalue()

    def send(self, packed: bytes) -> None:
        self._socket.sendall(packed)

    def ready(self, within_s: float) -> bool:
        return bool(self._arrivals.poll(1000 * within_s))

    def receive(self) -> Any:
        """Raises one of `GONE` if the other end is gone."""
        return pickle.load(self._incoming, buffers=self._shared())

    def close(self) -> None:
        self._incoming.close()
        self._socket.close()
        self._memory.close()

    def _share(self, buffer: pickle.PickleBuffer) -> bool:
        """Returns whether the buffer has to stay in the pickle."""
        raw = buffer.raw()
        if self._memory.tell() + _HEADER_BYTES + len(raw) > _SHARED_BYTES:
            return True
        self._memory.write(len(raw).to_bytes(_HEADER_BYTES))
        self._memory.write(raw)
        return False

    def _shared(self) -> Iterator[bytearray]:
        self._memory.seek(0)
        while True:
            yield bytearray(self._memory.read(int.from_bytes(self._memory.read(_HEADER_BYTES))))
