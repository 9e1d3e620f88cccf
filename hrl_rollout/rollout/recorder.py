"""Steps as they happen, until they are handed over as batches."""

from collections.abc import Sequence

import numpy as np

from hrl_rollout.core.batch import Batch, Rollout, Summary, as_rollout, concat_columns
from hrl_rollout.core.environment import Ending, Step
from hrl_rollout.core.episode import Episode
from hrl_rollout.core.errors import warn
from hrl_rollout.core.policy import Decision, Policy, Situation
from hrl_rollout.core.types import Array
from hrl_rollout.rollout.policy_map import PolicyMap
from hrl_rollout.rollout.seating import Seating

_DERIVED = ("env_id", "agent_index", "terminateds", "truncateds", "info", "cost", "last_cost")


class Recorder:
    def __init__(self, policy_map: PolicyMap, seating: Seating) -> None:
        self.count = 0
        self.keeps = True  # but not in a loaded agent, whose episode may never end
        self._summaries: list[Summary] = []
        self._policy_map = policy_map
        self._seating = seating
        self._steps: list[dict[str, Array]] = []
        self._imagined: dict[str, list[Batch]] = {}
        self._n_imagined = 0
        self._clashes: set[str] = set()

    def add(
        self,
        facts: dict[str, Array],
        situation: Situation,
        decision: Decision,
        below: Step,
        step: Step,
        summaries: list[Summary],
    ) -> None:
        """One lock-step: `below` as the environment told it, and `step` as this level judged it."""
        if not self.keeps:
            situation.episodes[0].extra_batches.clear()
            return
        columns = {
            "obs": situation.state,
            "actions": decision.actions.copy(),  # a policy may reuse its arrays
            "rewards": step.reward,
            "new_obs": step.state,
            **facts,
            "slot": situation.slots,
            "steps": step.steps,
            "success": step.success,
            "reached": step.reached,
            "ending": step.ending,
            "child_reached": below.reached,
            "child_ending": below.ending,
            **below.facts,
        }
        if decision.q is not None:
            columns["q"] = decision.q.copy()
        for name, column in decision.extras.items():
            columns[self._renamed(name) if name in columns or name in _DERIVED else name] = np.array(column)
        self._steps.append(columns)
        self.count += len(set(situation.episodes))  # agents share their episode, and its step
        self._summaries += summaries
        self._take_imagined(situation.episodes)

    def _take_imagined(self, episodes: Sequence[Episode]) -> None:
        """Move over what policies and callbacks have added to these episodes."""
        for episode in [episode for episode in episodes if episode.extra_batches]:
            for policy_id, batch in episode.extra_batches:
                blank = _blank(self._policy_map.policies[self._policy_map.require(policy_id)], batch.rows)
                self._n_imagined += 1
                marks = {"t": np.arange(batch.rows), "eps_id": np.full(batch.rows, -self._n_imagined)}
                self._imagined.setdefault(policy_id, []).append(Batch({**blank, **batch, **marks}))
            episode.extra_batches.clear()

    def drain(self, limit: int | None = None) -> Rollout:
        """Hand over the first `limit` steps, or all of them."""
        steps, count = Batch(concat_columns(self._steps)), self.count
        self._steps = []
        if limit is not None and count > limit:  # only a vector environment overshoots
            self._steps, steps, count = [dict(steps.take(slice(limit, None)))], steps.take(slice(limit)), limit
        self.count -= count

        batches = self._policy_map.split(self._finish(steps)) if steps.rows else {}
        for policy_id, imagined in self._imagined.items():
            batches[policy_id] = Batch.concat([batches.get(policy_id, Batch({})), *imagined])
        rollout = as_rollout(batches, count, self._summaries)
        self._imagined, self._summaries = {}, []
        return rollout

    def _renamed(self, name: str) -> str:
        if name not in self._clashes:
            self._clashes.add(name)
            warn(f"A policy's extra '{name}' has the name of a recorded column, so it is kept as 'extras/{name}'.")
        return f"extras/{name}"

    def _finish(self, steps: Batch) -> Batch:
        """Order the rows by episode, and add the columns that follow from others."""
        columns = dict(steps.take(np.lexsort((steps["t"], steps["slot"], steps["eps_id"]))))
        slots = columns.pop("slot")
        columns["env_id"], columns["agent_index"] = self._seating.env_id[slots], self._seating.agent_index[slots]
        columns["terminateds"] = columns["ending"] == Ending.TERMINATED
        columns["truncateds"] = (columns["ending"] != Ending.NONE) & ~columns["terminateds"]
        return Batch(columns)


def _blank(policy: Policy, rows: int) -> dict[str, Array]:
    """What replay needs and an imagined trajectory may leave out: zeros, but no dimension masked."""
    state, goal = (np.zeros((rows, size), np.float32) for size in (policy.task.state_size, policy.goal_space.size))
    flags = dict.fromkeys(("terminateds", "success", "tested", "child_reached"), np.zeros(rows, bool))
    numbers = {"rewards": np.zeros(rows), "child_ending": np.zeros(rows, int)}
    return {"obs": state, "new_obs": state, "goal": goal, "mask": goal == 0} | flags | numbers
