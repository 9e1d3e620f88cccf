"""Slots whose simulators run in other processes.

Gymnasium's `AsyncVectorEnv` cannot serve: it takes a process for each simulator, and steps them all or none.
"""

from collections.abc import Callable
from time import monotonic
from typing import Any

import cloudpickle
import numpy as np

from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.core.runtime.fingerprint import Fingerprints, is_own
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.contract.reward import TaskReward
from hrl_rollout.envs.contract.simulator import Simulator
from hrl_rollout.envs.pools.pool import EnvPool
from hrl_rollout.envs.processes.host import NeededAtHome
from hrl_rollout.envs.processes.module_state import ModuleStates, first_difference
from hrl_rollout.envs.processes.process import CLOSING_S, SimulatorProcess


class Processes:
    """`count` processes, among which each of `pools` pools has its `slots` simulators dealt out.

    `rows` are what `try_out` found in this process, and must find in each of them. Given the `package` of the
    environment's class, its modules must be in the same state there as here, too.
    """

    def __init__(
        self,
        make: Callable[[], GymEnv],
        task: Task,
        rows: Array | None,
        count: int,
        slots: int,
        pools: int,
        package: str | None,
    ) -> None:
        self.slots = slots
        self.processes: list[SimulatorProcess] = []
        self._own_modules: ModuleStates = {}
        self._make, self._package, self._as_sent = make, package, Fingerprints()(make)
        recipe = cloudpickle.dumps(make)
        try:
            for index in range(count):
                self.processes.append(process := SimulatorProcess())
                numbers = [n for n in range(pools * slots) if n % slots % count == index]
                process.ask("make", recipe, task, numbers, package)
            trials = [process.answer() for process in self.processes]
            self._compare_imports()
            if rows is not None and not all(np.array_equal(theirs, rows) for theirs in trials):
                raise NeededAtHome("It behaves otherwise in a new process")
        except BaseException:
            self.close()
            raise

    def call(self, request: str, pool: int, by_slot: dict[int, Any]) -> list[Any]:
        """All work at once. The results are in the order of `by_slot`."""
        if request == "reset" and self._package:  # the program may have had its turn since the last episode
            self._require_alike(self._own_modules)
            if Fingerprints()(self._make) != self._as_sent:
                raise NeededAtHome("The script has changed something that the environment reads")
        first, shares = pool * self.slots, dict[SimulatorProcess, dict[int, Any]]()
        for slot, argument in by_slot.items():
            shares.setdefault(self.processes[slot % len(self.processes)], {})[first + slot] = argument
        for process, share in shares.items():
            process.ask(request, share)
        results: dict[int, Any] = {}
        for process, share in shares.items():
            results.update(zip(share, process.answer(), strict=True))
        self._compare_imports()
        return [results[first + slot] for slot in by_slot]

    def close(self) -> None:
        deadline = monotonic() + CLOSING_S
        for process in self.processes:
            process.dismiss()
        for process in self.processes:
            process.end(deadline)

    def _compare_imports(self) -> None:
        for process in self.processes:
            if process.imported:
                self._require_alike(process.imported)
                self._own_modules |= {name: state for name, state in process.imported.items() if is_own(name)}
                process.imported = {}

    def _require_alike(self, theirs: ModuleStates) -> None:
        if name := first_difference(theirs, str(self._package)):
            raise NeededAtHome(f"{name} is not the same in this program as in a new process")


class ProcessPool(EnvPool):
    """The `index`th pool of `processes`.

    If its simulators turn out to be needed in this process, `make` makes them anew, and they repeat their episodes so
    far. Without `make`, there is room for none. The instances in `own` only have to be closed.
    """

    def __init__(
        self,
        processes: Processes,
        index: int,
        described: tuple[Task, TaskReward | None],
        own: list[GymEnv],
        make: Callable[[], GymEnv] | None,
    ) -> None:
        super().__init__([], described)
        self.num_envs = processes.slots
        self._processes, self._index, self._own, self._make = processes, index, own, make
        self._episodes: dict[int, list[tuple[str, Any]]] = {}  # each slot's calls, from its reset on

    def get_sub_environments(self) -> list[Any]:
        if not self.envs:
            self._bring_home("get_sub_environments() was called")
        return self.envs

    def close(self) -> None:
        self._processes.close()
        super().close()
        while self._own:
            calls.close(self._own.pop())

    def _call(self, method: str, by_slot: dict[int, Any]) -> list[Any]:
        if self.envs:
            return super()._call(method, by_slot)
        try:
            results = self._processes.call(method, self._index, by_slot)
        except NeededAtHome as why:
            self._bring_home(str(why))
            return super()._call(method, by_slot)
        for slot, argument in by_slot.items():
            if method == "reset":
                self._episodes[slot] = []
            self._episodes[slot].append((method, argument))
        return results

    def _bring_home(self, why: str) -> None:
        if self._make is None:
            raise UserError(f"{why}, but each instance of the environment needs a process of its own. Set workers=1.")
        warn(f"{why}, so the simulators have moved from the workers into the run's own process.")
        self.envs = [self._make() for _ in range(self.num_envs)]
        self._simulators = [Simulator(env, self.task, self._reward) for env in self.envs]
        for slot, episode in self._episodes.items():
            for method, argument in episode:
                super()._call(method, {slot: argument})
