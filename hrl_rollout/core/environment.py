"""The one environment protocol. Simulators implement it, and so does a worker seen from its parent."""

from collections.abc import Callable, Generator, Mapping, Sequence
from copy import copy, deepcopy
from typing import Any, Final, NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np

from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array

SPENT = "spent/"
"""The column of a budgeted entry of `info` has this before its key."""


def cost_columns(columns: Mapping[str, Array]) -> dict[str, Array]:
    """`cost`, which is what `compute_reward` charges, and those with budgets. All add up over a level's step."""
    return {name: column for name, column in columns.items() if name == "cost" or name.startswith(SPENT)}


class Ending:
    """Why an attempt ended. Where several reasons hold, the highest counts."""

    NONE: Final = 0
    EXHAUSTED: Final = 1  # the level's horizon is spent
    INTERRUPTED: Final = 2  # an ancestor's goal is met
    REACHED: Final = 3  # the level's own goal is met
    TRUNCATED: Final = 4  # the simulator's time limit
    TERMINATED: Final = 5  # the simulator's terminal state, or arrival at the task's goal

    @staticmethod
    def of_attempt(
        below: Array, reached: Array, ends_on_arrival: bool, interrupted: Array | bool, exhausted: Array
    ) -> Array:
        """Whether a step that ended as `below` ends this level's attempt too, and why."""
        ending = np.where(interrupted, Ending.INTERRUPTED, exhausted * Ending.EXHAUSTED)
        ending[reached & (exhausted | ends_on_arrival)] = Ending.REACHED
        return np.where(below >= Ending.TRUNCATED, below, ending)


StopTest = Callable[[Array, Array], Array]
"""From (slots, states) to whether an ancestor's goal is met."""


class Directive(NamedTuple):
    """What goes down with the actions."""

    explore: Array
    """Per row, whether lower levels may add noise."""
    stop: StopTest | None = None
    masks: Array | None = None
    """Per row, which dimensions of the child's goal count, if the parent has said."""


class Start(NamedTuple):
    """The first rows of new episodes."""

    slots: Array
    """Those that did start. Only a natively vectorised simulator may put some off by a step."""
    state: Array
    goal: Array
    raw: list[Any]


class Step(NamedTuple):
    """What comes up: one row per stepped slot."""

    state: Array
    goal: Array
    """The task's goal from now on."""
    scored_goal: Array
    """The one that `success` and the last reward were given for. They differ where a task moves its goal."""
    reward: Array
    """The simulator's, summed over `steps`."""
    steps: Array
    """Simulator steps spent."""
    success: Array
    """The simulator's own success test at the last of them."""
    ending: Array
    reached: Array
    """Whether the child met the subgoal. False from a simulator."""
    raw: list[Any]
    """The simulators' own observations, good until their next step."""
    infos: list[Mapping[str, Any]]
    facts: dict[str, Array]
    """Further columns to record, such as the `info` that rewards depend on."""
    passed: Sequence[list[tuple[Any, Mapping[str, Any]]]] = ()
    """From a simulator, for callbacks: the (observation, info) of each step of a repeated action but the last."""

    def copy(self) -> "Step":
        return Step._make(map(copy, self))._replace(facts=deepcopy(self.facts))

    def extend(self, rows: Array, step: "Step") -> None:
        """Take a further step into these rows. Rewards, steps and costs add up, and all else is as the last left it."""
        self.reward[rows] += step.reward
        self.steps[rows] += step.steps
        for name, cost in (costs := cost_columns(step.facts)).items():
            self.facts[name][rows] += cost
        if not step.ending.any():
            return
        for name in ("state", "goal", "scored_goal", "success", "ending", "reached"):
            getattr(self, name)[rows] = getattr(step, name)
        for name in step.facts.keys() - costs.keys():
            self.facts[name][rows] = step.facts[name]
        for row, raw, info in zip(rows.tolist(), step.raw, step.infos, strict=True):
            self.raw[row], self.infos[row] = raw, info


T = TypeVar("T")
Routine = Generator[tuple[Array, Array, Directive], Step, T]
"""Work that pauses for the simulators: it yields the arguments of their `step`, and is sent the result."""


class Reward(Protocol):
    """A task's reward for any goal, as hindsight needs it."""

    sparse: bool
    needs_info: bool
    """It reads `info`. Steps then give the facts `info`, `last_cost` (of that) and `cost` (of all their steps)."""
    has_costs: bool
    """Some `info` changes the reward, whatever the goal."""
    encoded: Array
    """For each number in the environment's `info`, whether the fact `info` holds it."""

    @property
    def cost_unit(self) -> float:
        """What a cost of 1 takes off these rewards."""

    def range_of_misses(self, space: GoalSpace) -> tuple[float, float]:
        """The least and the most that a step earns, before costs, if it does not meet its goal."""

    def __call__(self, achieved: Array, goal: Array, info: Array | None = None) -> Array:
        """(rows,) rewards. Sparse ones are shifted, so that a met goal earns 0 and any other −1."""


@runtime_checkable
class Environment(Protocol):
    """Slots, any subset of which can be reset or stepped.

    With several agents, simulator i owns the slots from i·len(tasks) on, one per agent.
    """

    @property
    def tasks(self) -> Mapping[str, Task]:
        """Each agent's task."""

    @property
    def num_envs(self) -> int: ...

    @property
    def reward(self) -> Reward | None:
        """None where there are no goals, or only the goal space can judge them."""

    def reset(self, slots: Array, seeds: list[int]) -> Start: ...

    def step(self, slots: Array, actions: Array, directive: Directive) -> Step: ...

    def get_sub_environments(self) -> list[Any]:
        """The simulators at the bottom, for callbacks."""

    def close(self) -> None: ...


class Layer:
    """An environment over another, with its slots and tasks. Subclasses write `reset` and `step`."""

    def __init__(self, inner: Environment) -> None:
        self.inner = inner
        self.tasks, self.num_envs, self.reward = inner.tasks, inner.num_envs, inner.reward

    def get_sub_environments(self) -> list[Any]:
        return self.inner.get_sub_environments()

    def close(self) -> None:
        self.inner.close()
