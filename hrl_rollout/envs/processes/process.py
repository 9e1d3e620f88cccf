"""A process that steps simulators, as the run sees it.

It is a new Python, and neither a fork, which TensorFlow and MPI do not survive, nor one of `multiprocessing`'s, which
would run the user's script again.
"""

import os
import signal
import socket
import subprocess
import sys
import warnings
from contextlib import suppress
from time import monotonic
from typing import Any

from hrl_rollout.core.errors import RunError, warn
from hrl_rollout.envs.processes.channel import GONE, Channel, pickled
from hrl_rollout.envs.processes.host import Reply, main
from hrl_rollout.envs.processes.module_state import ModuleStates

PATIENCE_S = 60.0
_SLOWER = 20  # times its slowest answer so far, which a process may take if that is longer
_STARTING_S = 600.0
_LOOK_S = 0.5
CLOSING_S = 5.0

_shown: dict[Any, Any] = {}  # so that Python's warnings are shown once, however many processes raise them


class ProcessLost(RunError):
    """A simulator process has died, or hangs."""


class SimulatorProcess:
    def __init__(self) -> None:
        near, far = socket.socketpair()
        self._channel = Channel(near)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {main.__module__} import main; main()", str(far.fileno())],
            stdin=subprocess.PIPE,
            pass_fds=[far.fileno()],
            process_group=0,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
        far.close()
        self._owes: str | None = None
        self._slowest_s = 0.0
        self.imported: ModuleStates = {}
        """What it has told of its modules, until the run has compared that."""

    def ask(self, request: str, *arguments: Any) -> None:
        """Have it start on one of `Host`'s methods."""
        if self._owes:  # the wait for it was interrupted
            self._reply()
        packed = pickled((request, *arguments))
        self._owes = request
        with suppress(ConnectionError):  # the wait for its answer tells of that
            self._channel.send(packed)

    def answer(self) -> Any:
        reply = self._reply()
        for text in reply.findings:
            warn(text)
        for raised in reply.warnings:
            warnings.warn_explicit(*raised, registry=_shown)
        if reply.error:
            raise reply.error
        return reply.result

    def dismiss(self) -> None:
        """It closes its simulators and exits."""
        self._channel.close()

    def end(self, deadline: float) -> None:
        """Kill whatever is left of it and its own processes, at once if it is busy."""
        if (lifeline := self._process.stdin) is None or lifeline.closed:
            return
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0 if self._owes else max(deadline - monotonic(), 0))
        with suppress(ProcessLookupError, PermissionError):  # macOS, where only the dead are left
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        lifeline.close()

    def _reply(self) -> Reply:
        starting = self._owes == "make"
        patience_s = _STARTING_S if starting else max(PATIENCE_S, _SLOWER * self._slowest_s)
        waited_s = 0.0  # counted in looks, so that a run can be suspended
        while not (ready := self._channel.ready(_LOOK_S)) and self._process.poll() is None:
            if (waited_s := waited_s + _LOOK_S) >= patience_s:
                self.end(0)
                raise ProcessLost(
                    f"A worker process hangs: the environment's {self._owes}() has not returned in {waited_s:.0f} s. "
                    "If it needs that long, set workers=1."
                )
        with suppress(*GONE):
            if ready:
                reply: Reply = self._channel.receive()
                self._owes, self._slowest_s = None, max(self._slowest_s, 0 if starting else waited_s)
                self.imported |= reply.imported
                return reply
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(CLOSING_S)
        self.end(0)
        status = self._process.returncode
        cause = f"signal {-status}, {signal.strsignal(-status)}" if status < 0 else f"exit status {status}"
        raise ProcessLost(
            f"A worker process died ({cause}) when asked to {self._owes} its simulators. "
            "The environment may have crashed, or memory run out."
        )
