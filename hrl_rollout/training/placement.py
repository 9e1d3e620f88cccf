"""How many processes step a run's simulators, and the pools in them."""

import math
import os
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple, cast

from hrl_rollout.config.env_recipe import EnvRecipe
from hrl_rollout.config.env_settings import EnvSettings
from hrl_rollout.config.models import Config
from hrl_rollout.config.own_code import has_company, is_command
from hrl_rollout.core.errors import warn
from hrl_rollout.core.runtime.patience import Abandoned
from hrl_rollout.core.task import Task
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.contract.reward import TaskReward
from hrl_rollout.envs.families.making import comes_from
from hrl_rollout.envs.pools.copies import OneCopy
from hrl_rollout.envs.pools.instances import Instances, Tryout, make_instances, try_out
from hrl_rollout.envs.pools.pool import EnvPool
from hrl_rollout.envs.pools.vector import VectorPool
from hrl_rollout.envs.processes.pool import Processes, ProcessPool
from hrl_rollout.learners.backend import loading_backend
from hrl_rollout.learners.gradient import GradientLearner

CORES_VARIABLE = "HRL_ROLLOUT_CORES"
"""The most cores that a run may count on, where it shares them with others."""

# Generous, so that a near thing is decided for one process.
_PROCESS_S, _SLOT_S = 2e-4, 5e-5  # what a lock-step costs more, for each of them
_STARTING_S = 5.0
_SLOW_STEP_S = 2e-4
_STOCK = ("gymnasium.", "gymnasium_robotics.", "hrl_rollout.tasks.", "ogbench.")


class Share(NamedTuple):
    """This process's part in a run."""

    cores: int = 1
    steps: int = 0
    """About how many it has yet to simulate."""
    learns: bool = False
    """Whether it is sure to."""


def best_count(action_s: float, actions: float, slots: int, cores: int) -> int:
    """The number of processes that saves most time over so many actions, or 1 if none would pay for its start."""

    def saved_s(count: int) -> float:
        lock_step_s = action_s * math.ceil(slots / count) + _PROCESS_S * count + _SLOT_S * slots
        return actions * (action_s - lock_step_s / slots) - _STARTING_S if count > 1 else 0.0

    return max(range(1, min(slots, cores) + 1), key=saved_s)


def stay_in_process(config: Config, why: str) -> None:
    if config.workers not in ("auto", 1):
        warn(f"{why.rstrip('.')}. The run's own process steps the simulators.")


class Placement:
    """Where the simulators of a plain environment run."""

    def __init__(self, config: Config, settings: EnvSettings, first: GymEnv, share: Share) -> None:
        self._config, self._settings, self._recipe = config, settings, EnvRecipe(settings)
        self._first, self._share = first, share
        limit = os.environ.get(CORES_VARIABLE, "")
        self._cores = min(share.cores, max(int(limit), 1)) if limit.isdecimal() else share.cores
        self.tryout = Tryout(None, 0.0)
        try:  # whatever `workers` is, so that the instance has the same past
            self.tryout = try_out(first)
        except Abandoned:
            raise
        except Exception:  # the check tells of it
            pass
        self.count = self._count()

    def starting(self) -> AbstractContextManager[None]:
        """Where starting the simulators takes a while, TensorFlow loads meanwhile."""
        levels = self._config.policies.values()
        needed = any(level.trained_by and issubclass(level.trained_by, GradientLearner) for level in levels)
        slow = self.count > 1 or self.tryout.step_s > _SLOW_STEP_S
        return loading_backend() if needed and slow and self._share.learns and self._cores > 1 else nullcontext()

    def instances(self, pools: int) -> Instances:
        """This process's own. Beside others, two are enough to tell whether it could hold more."""
        wanted = self._config.rollout_batch_size * pools
        return make_instances(self._first, self._settings.make, 2 if self.count > 1 else wanted)

    def pools(
        self, own: Instances, described: tuple[Task, TaskReward | None], pools: int
    ) -> tuple[list[EnvPool], str | None]:
        """The pools, and what a user would not expect of them."""
        slots, make = self._config.rollout_batch_size, self._settings.make
        if self.count > 1:
            if processes := self._start(described[0], pools, bool(own.why_one)):
                if not own.why_one:
                    return [ProcessPool(processes, index, described, own.envs, make) for index in range(pools)], None
                note = f"The environment allows one instance per process, so each of {self.count} workers has one."
                return [ProcessPool(processes, 0, described, own.envs, None) for _ in range(pools)], note
            if not own.why_one:
                first, *spare = own.envs
                own = make_instances(first, lambda: spare.pop() if spare else make(), slots * pools)
        return [EnvPool(envs, described) for envs in (own.envs[:slots], own.envs[-slots:])[:pools]], own.why_one

    def _count(self) -> int:
        config, slots = self._config, self._config.rollout_batch_size
        if os.name != "posix":
            stay_in_process(config, "Windows has no worker processes.")
            return 1
        if config.workers != "auto":
            if config.workers > slots:
                warn(f"workers is {config.workers}, but there are only {slots} simulators. Raise rollout_batch_size.")
            return min(config.workers, slots)
        # A script or a callback can change an environment at any time, in ways that never reach another process.
        stock = self._settings.id and not self._settings.wrappers and comes_from(self._first, *_STOCK)
        if not (is_command() or stock) or config.callbacks or self.tryout.rows is None:
            return 1
        repeat = self._settings.action_repeat
        return best_count(self.tryout.step_s * repeat, self._share.steps / repeat, slots, self._cores)

    def _start(self, task: Task, pools: int, one_each: bool) -> Processes | None:
        if one_each and self._config.workers == "auto":  # more slots would change the results
            return None
        shape = (self.count, 1) if one_each else (self._config.rollout_batch_size, pools)
        package = type(self._first.unwrapped).__module__.split(".")[0] if has_company(self._config) else None
        try:
            self._recipe.require_importable()
            return Processes(self._recipe, task, self.tryout.rows, self.count, *shape, package)
        except Abandoned:
            raise
        except Exception as error:  # an environment can fail in a new process in any way
            stay_in_process(self._config, f"The environment cannot run in a worker: {str(error) or repr(error):.300}")
            return None


class VectorPlacement(Placement):
    """A vector environment has its own copies, and places them itself."""

    def instances(self, pools: int) -> Instances:
        return Instances([self._first, *(OneCopy(self._settings.make()) for _ in range(pools - 1))])

    def pools(
        self, own: Instances, described: tuple[Task, TaskReward | None], pools: int
    ) -> tuple[list[EnvPool], str | None]:
        return [VectorPool(cast(OneCopy, env), described) for env in own.envs], None

    def _count(self) -> int:
        stay_in_process(self._config, "Workers cannot run a vector environment, which AsyncVectorEnv does for itself.")
        return 1
