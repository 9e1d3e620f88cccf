"""What a simulator process runs: it makes its simulators, then resets and steps them as it is told."""

import os
import pickle
import signal
import socket
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from hrl_rollout.core.errors import Listener, UserError, listening
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.contract.simulator import Move, Simulator
from hrl_rollout.envs.pools.instances import try_out
from hrl_rollout.envs.processes.channel import GONE, Channel, pickled
from hrl_rollout.envs.processes.module_state import ModuleStates, loaded_modules, states


class NeededAtHome(UserError):
    """Only in the run's own process would the simulators be right."""


class Reply(NamedTuple):
    result: Any
    error: Exception | None
    findings: list[str]
    warnings: list[tuple[str, type[Warning], str, int]]
    """Python's own: the text, category, file and line."""
    imported: ModuleStates


class Host:
    """The requests that a process answers. Simulators go by their numbers in the whole run."""

    def __init__(self) -> None:
        self._simulators: dict[int, Simulator] = {}
        self._package: str | None = None
        self._told: set[str] = set()
        self._module_count = 0

    def make(self, recipe: bytes, task: Task, numbers: list[int], package: str | None) -> Array | None:
        """Returns the rows of a trial, by which the run can tell whether this is its environment."""
        make: Callable[[], GymEnv] = pickle.loads(recipe)
        first = make()
        self._package = package
        reward = describe(first)[1]
        for number in numbers:
            self._simulators[number] = Simulator(make() if self._simulators else first, task, reward)
        threadpool_limits(1)
        return try_out(first).rows

    def reset(self, seeds: dict[int, int]) -> list[Any]:
        return [self._simulators[number].reset(seed) for number, seed in seeds.items()]

    def step(self, actions: dict[int, Any]) -> list[Move]:
        return [self._simulators[number].step(action) for number, action in actions.items()]

    def imported(self) -> ModuleStates:
        """The environment's modules that are new since the last call. It may import one at any step."""
        if self._package is None or self._module_count == len(sys.modules):
            return {}
        new = loaded_modules() - self._told
        self._told, self._module_count = self._told | new, len(sys.modules)
        return states(new, self._package)

    def close(self) -> None:
        for simulator in self._simulators.values():
            calls.close(simulator.env)


def main() -> None:
    _end_with_run()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, lambda *_: None)  # a scheduler signals every process, and the run ends its round first
    channel, host, listener = Channel(socket.socket(fileno=int(sys.argv[1]))), Host(), Listener(quiet=True)
    with listening(listener), warnings.catch_warnings(record=True) as caught, suppress(*GONE):
        while True:
            request, *arguments = channel.receive()
            result, error = _attempt(host, request, *arguments)
            raised = [(str(each.message), each.category, each.filename, each.lineno) for each in caught]
            reply = Reply(result, error, list(listener.heard), raised, host.imported())
            caught.clear()
            listener.heard.clear()
            try:
                packed = pickled(reply)
            except Exception as refusal:  # an object refuses pickling in its own way
                error = NeededAtHome(f"What {request}() returns cannot be sent between processes ({refusal!r})")
                packed = pickled(reply._replace(result=None, error=error, warnings=[]))
            channel.send(packed)
    host.close()


def _attempt(host: Host, request: str, *arguments: Any) -> tuple[Any, Exception | None]:
    try:
        with calls.no_exit():
            return getattr(host, request)(*arguments), None
    except Exception as error:
        trace = "".join(traceback.format_exception(error)).rstrip()
        try:
            portable: Exception = pickle.loads(pickle.dumps(error))
        except Exception:  # as where its constructor takes other arguments than its message
            portable = RuntimeError(repr(error))
        portable.add_note(f"In a worker process:\n{trace}")
        return None, portable


def _end_with_run() -> None:
    """The run holds the other end of standard input, which the system closes however the run ends."""
    import fcntl  # which Windows lacks

    def watch() -> None:
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)

    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=watch, daemon=True).start()
    # Compiled code that hangs may never let that thread run. On Linux, SIGIO ends the process all the same.
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
