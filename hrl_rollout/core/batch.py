"""Experience as columns of arrays."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hrl_rollout.core.types import DEFAULT_POLICY, Array, State


class Summary(NamedTuple):
    """One finished episode of the top level, or one attempt of a lower one."""

    length: int
    reward: float
    success: bool
    """The simulator's own test at the top; below, whether the subgoal was met or headway made toward it."""
    masked_success: bool
    subgoals_achieved: int
    mean_q: float | None
    agent_rewards: list[tuple[str, float]]
    """Each agent's policy and return."""
    custom_metrics: dict[str, float]
    costs: dict[str, float] = {}
    """By the name that each is logged under."""


class Batch(Mapping[str, Array]):
    """One policy's rows, ordered by episode, agent and time. `docs/sampling.md` lists the columns."""

    def __init__(self, columns: Mapping[str, Any], count: int | None = None, summaries: Sequence[Summary] = ()) -> None:
        self._columns = {name: np.asarray(column) for name, column in columns.items()}
        lengths = {name: len(column) for name, column in self._columns.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"A batch's columns must be equally long, but have lengths {lengths}.")
        self.rows = next(iter(lengths.values()), 0)
        self.count = self.rows if count is None else count
        self.summaries = list(summaries)

    def __getitem__(self, name: str) -> Array:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return f"Batch({self.rows} rows: {', '.join(self)})"

    def env_steps(self) -> int:
        """Steps of this level's environment; imagined rows do not count."""
        return self.count

    def agent_steps(self) -> int:
        return self.rows

    @property
    def policy_batches(self) -> dict[str, "Batch"]:
        return {DEFAULT_POLICY: self}

    def take(self, rows: Array | slice) -> "Batch":
        return Batch({name: column[rows] for name, column in self.items()})

    @staticmethod
    def concat(batches: Sequence["Batch"]) -> "Batch":
        summaries = [summary for batch in batches for summary in batch.summaries]
        columns = concat_columns([batch._columns for batch in batches if batch.rows])
        return Batch(columns, sum(batch.count for batch in batches), summaries)


def concat_columns(parts: Sequence[dict[str, Array]]) -> dict[str, Array]:
    """Join tables of rows. A column that some of them lack is zero there."""
    examples: dict[str, Array] = {}
    for part in reversed(parts):
        examples |= part

    def zeros(part: dict[str, Array], like: Array) -> Array:
        return np.zeros((len(next(iter(part.values()))), *like.shape[1:]), like.dtype)

    return {
        name: np.concatenate([part[name] if name in part else zeros(part, like) for part in parts])
        for name, like in examples.items()
    }


class MultiAgentBatch:
    """The rows of several policies, from `count` steps of their shared environment."""

    def __init__(self, policy_batches: dict[str, Batch], count: int, summaries: Sequence[Summary] = ()) -> None:
        self.policy_batches = policy_batches
        self.count = count
        self.summaries = list(summaries)

    def env_steps(self) -> int:
        return self.count

    def agent_steps(self) -> int:
        return sum(batch.rows for batch in self.policy_batches.values())


Rollout = Batch | MultiAgentBatch
"""What one level collected."""


def as_rollout(policy_batches: dict[str, Batch], count: int, summaries: Sequence[Summary]) -> Rollout:
    if set(policy_batches) <= {DEFAULT_POLICY}:
        return Batch(policy_batches.get(DEFAULT_POLICY, {}), count, summaries)
    return MultiAgentBatch(policy_batches, count, summaries)


def join(rollouts: Sequence[Rollout]) -> Rollout:
    parts: dict[str, list[Batch]] = {}
    for rollout in rollouts:
        for name, batch in rollout.policy_batches.items():
            parts.setdefault(name, []).append(batch)
    return as_rollout(
        {name: Batch.concat(batches) for name, batches in parts.items()},
        sum(rollout.count for rollout in rollouts),
        [summary for rollout in rollouts for summary in rollout.summaries],
    )


class Experience(NamedTuple):
    """Whole episodes, as `RolloutWorker.generate_rollouts` gives them."""

    levels: Sequence[Rollout]
    """Top first."""
    probe: bool = False
    """They ran without noise or mask, for the curriculum."""

    def to_state(self) -> State:
        def level(rollout: Rollout) -> State:
            batches = {name: dict(batch) for name, batch in rollout.policy_batches.items()}
            return {"batches": batches, "count": rollout.count, "summaries": rollout.summaries}

        return {"levels": list(map(level, self.levels)), "probe": self.probe}

    @staticmethod
    def from_state(state: State) -> "Experience":
        def level(state: State) -> Rollout:
            batches = {name: Batch(columns) for name, columns in state["batches"].items()}
            return as_rollout(batches, state["count"], [Summary(*fields) for fields in state["summaries"]])

        return Experience(list(map(level, state["levels"])), state["probe"])


def merged(parts: Sequence[Experience]) -> list[Experience]:
    """All ordinary episodes as one experience, and all probes as another."""
    alike = {probe: [part.levels for part in parts if part.probe == probe] for probe in (False, True)}
    return [Experience(list(map(join, zip(*each, strict=True))), probe) for probe, each in alike.items() if each]


def count_steps(top: Rollout) -> tuple[int, int]:
    """The simulator's steps in a top level's rollout, and the agents'. Imagined rows count for neither."""
    batches = top.policy_batches.values()
    steps = sum(int(batch["steps"].sum()) for batch in batches if "steps" in batch)
    return steps, sum(int((batch["eps_id"] >= 0).sum()) for batch in batches) - top.count + steps
