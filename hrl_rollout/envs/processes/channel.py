"""Messages between a run and a process that it started, over a socket pair.

Observations and `info` may hold any object, so messages are pickled. No other process can open the socket.
"""

import copyreg
import io
import pickle
import select
import socket
from typing import Any

import numpy as np

GONE = (EOFError, ConnectionError, pickle.UnpicklingError)


def _reduce_array(array: Any) -> Any:
    if array.dtype.kind in "biuf" and array.flags.c_contiguous and array.flags.writeable:
        return np.ndarray, (array.shape, array.dtype.str, pickle.PickleBuffer(array))
    return array.__reduce__()


# NumPy's own way pickles each dtype as an object, which is slow for what is sent at every step.
_QUICKER: dict[type, Any] = {np.ndarray: _reduce_array}
_QUICKER |= dict.fromkeys((np.bool_, np.float32, np.float64), lambda number: (type(number), (number.item(),)))


def pickled(message: object) -> bytes:
    pickler = pickle.Pickler(file := io.BytesIO(), protocol=5)
    pickler.dispatch_table = copyreg.dispatch_table | _QUICKER
    pickler.dump(message)
    return file.getvalue()


class Channel:
    """The two ends take turns to send."""

    def __init__(self, end: socket.socket) -> None:
        self._socket = end
        end.set_inheritable(False)
        end.setblocking(True)  # whatever default timeout the program has set
        self._incoming = end.makefile("rb")
        self._arrivals = select.poll()
        self._arrivals.register(end, select.POLLIN)

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def ready(self, within_s: float) -> bool:
        return bool(self._arrivals.poll(1000 * within_s))

    def receive(self) -> Any:
        """Raises one of `GONE` if the other end is gone."""
        return pickle.load(self._incoming)

    def close(self) -> None:
        self._incoming.close()
        self._socket.close()
