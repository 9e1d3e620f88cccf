"""Signals to stop. A run ends its round and saves, unless its simulator keeps it waiting."""

import os
import signal
import socket
import sys
import threading
import time

from hrl_rollout.core.runtime.patience import Abandoned, overdue_s
from hrl_rollout.parallel.launcher import SAME_PRESS_NS, launched

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, name)]

_LAST_RESORT_S = 5.0
_NO_ANSWER = "The environment did not answer after the signal to stop."


def catch_signals() -> list[float]:
    """A list that gains the time of each signal to stop."""
    signalled: list[float] = []

    def note(number: int, frame: object) -> None:
        signalled.append(time.monotonic())
        if number == signal.SIGINT and signalled[-1] - signalled[0] > SAME_PRESS_NS / 1e9 and not launched():
            raise KeyboardInterrupt  # the user insists; mpiexec has its own way
        if overdue_s(signalled[0]) >= 0:
            raise Abandoned(_NO_ANSWER)

    for number in STOP_SIGNALS:
        signal.signal(number, note)
    reading, writing = socket.socketpair()
    writing.setblocking(False)
    signal.set_wakeup_fd(writing.detach(), warn_on_full_buffer=False)
    threading.Thread(target=_watch, args=(reading,), name="watchdog", daemon=True).start()
    return signalled


def _watch(wakeups: socket.socket) -> None:
    """Hears of a signal even while the main thread is stuck in compiled code, where no handler runs."""
    while wakeups.recv(1)[0] not in STOP_SIGNALS:
        pass
    signalled_at = time.monotonic()
    while (overdue := overdue_s(signalled_at)) < _LAST_RESORT_S:
        if overdue >= 0 and hasattr(signal, "pthread_kill"):
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        time.sleep(0.5)
    print(f"Error: {_NO_ANSWER} The last checkpoint is whole.", file=sys.stderr, flush=True)
    os._exit(1)
