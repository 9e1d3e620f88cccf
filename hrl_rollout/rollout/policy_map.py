"""The policies of one level, and which agent each acts for. Most levels have one of each."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any, TypeVar

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.episode import Episode
from hrl_rollout.core.errors import UserError, suggest
from hrl_rollout.core.policy import Decision, Policy, Situation
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import DEFAULT_POLICY, Array, State
from hrl_rollout.rollout.seating import Seating
from hrl_rollout.rollout.stand_ins import act_by

MappingFn = Callable[..., str]
"""From an agent's id, and the episode if it takes a second argument, to a policy's id."""

T = TypeVar("T")
NO_MULTI_AGENT_HIERARCHY = "Several agents or policies work in a flat agent only, not in a hierarchy. Use one level."


class PolicyMap:
    def __init__(self, policies: Policy | Mapping[str, Policy], mapping_fn: MappingFn | None) -> None:
        self.policies = dict(policies) if isinstance(policies, Mapping) else {DEFAULT_POLICY: policies}
        self.lead = next(iter(self.policies.values()))
        self._names = list(self.policies)
        if len(self._names) > 1 and mapping_fn is None:
            raise UserError("A map of policies needs a policy_mapping_fn, from an agent's id to a policy's.")
        self._mapping_fn = mapping_fn
        self._maps_episodes = mapping_fn is not None and len(inspect.signature(mapping_fn).parameters) > 1
        self._tasks: Mapping[str, Task] = {}
        self._assigned: dict[int, list[str]] = {}  # per simulator, each agent's policy
        self.stand_ins: dict[int, Policy] = {}  # by slot, where a parent chooses who acts

    def bind(self, tasks: Mapping[str, Task], rng: np.random.Generator) -> None:
        """Fit each policy to the first agent that maps to it, or else to the first of all."""
        if max(len(tasks), len(self.policies)) > 1 and any(p.child_policy for p in self.policies.values()):
            raise UserError(NO_MULTI_AGENT_HIERARCHY)
        self._tasks = tasks
        trial = Episode(0, 0, 0, np.random.default_rng(0))
        served = {self._policy_of(agent, trial): task for agent, task in reversed(list(tasks.items()))}
        for name, policy in self.policies.items():
            policy.bind(served.get(name, next(iter(tasks.values()))), rng)

    def require(self, name: str) -> str:
        if name not in self.policies:
            raise UserError(f"There is no policy '{name}'. {suggest(str(name), self.policies)}")
        return name

    def begin(self, episodes: Sequence[Episode]) -> None:
        agents = list(self._tasks)
        for episode in episodes:
            names = self._assigned[episode.env_id] = [self._policy_of(agent, episode) for agent in agents]
            if len(agents) > 1:
                self._check_spaces(agents, names)
            for name in dict.fromkeys(names):
                self.policies[name].exploration.on_episode_start(self.policies[name], episode)

    def assigned(self, episode: Episode) -> list[str]:
        """Each agent's policy in this episode."""
        return self._assigned[episode.env_id]

    def act(self, situation: Situation, seating: Seating) -> Decision:
        if self.stand_ins:
            return act_by([self.stand_ins[slot] for slot in situation.slots.tolist()], situation)
        if len(self._names) == 1:
            return _checked(self.lead, situation)
        count, seats = len(situation.slots), zip(situation.episodes, seating.agent_index[situation.slots], strict=True)
        owners = np.array([self._names.index(self.assigned(episode)[agent]) for episode, agent in seats])
        actions = np.zeros((count, max(task.actions.size for task in self._tasks.values())), np.float32)
        columns, q = {"policy": owners}, np.full(count, np.nan)
        for owner in np.unique(owners):
            rows, policy = np.flatnonzero(owners == owner), self.policies[self._names[owner]]
            decision = _checked(policy, _part(situation, rows, policy.task.state_size))
            actions[rows, : policy.action_space.size] = decision.actions.reshape(len(rows), -1)
            q[rows] = np.nan if decision.q is None else decision.q
            for name, values in {
                **decision.extras,
                **({} if decision.q is None else {"q": decision.q}),
            }.items():
                column = columns[f"{owner}:{name}"] = np.zeros((count, *values.shape[1:]), values.dtype)
                column[rows] = values
        return Decision(actions, q, columns)

    def split(self, batch: Batch) -> dict[str, Batch]:
        """Each policy's own rows and columns, as it would have recorded them alone."""
        if len(self._names) == 1:
            return {self._names[0]: batch}
        batches = {}
        for owner in np.unique(batch["policy"]):
            policy = self.policies[self._names[owner]]
            rows = batch.take(batch["policy"] == owner)
            own = {name.removeprefix(f"{owner}:"): column for name, column in rows.items() if name != "q"}
            columns = {name: column for name, column in own.items() if ":" not in name and name != "policy"}
            for name in ("obs", "new_obs"):
                columns[name] = columns[name][:, : policy.task.state_size]
            actions = columns["actions"][:, : policy.action_space.size]
            columns["actions"] = actions[:, 0].astype(int) if policy.action_space.choices else actions
            batches[self._names[owner]] = Batch(columns)
        return batches

    def _policy_of(self, agent: str, episode: Episode) -> str:
        if self._mapping_fn is None:
            return self._names[0]
        return self.require(self._mapping_fn(agent, episode) if self._maps_episodes else self._mapping_fn(agent))

    def _check_spaces(self, agents: Sequence[str], names: Sequence[str]) -> None:
        for agent, name in zip(agents, names, strict=True):
            task, own = self._tasks[agent], self.policies[name].task
            if (task.state_size, task.actions.model_dump()) != (own.state_size, own.actions.model_dump()):
                raise UserError(f"Agent '{agent}' has other spaces than policy '{name}'. Give it its own policy.")


class HasPolicies:
    """A worker's access to its policies."""

    policy_map: PolicyMap

    @property
    def policy(self) -> Policy:
        return self.policy_map.lead

    @property
    def policies(self) -> dict[str, Policy]:
        return self.policy_map.policies

    def foreach_trainable_policy(self, function: Callable[[Policy, str], T]) -> list[T]:
        """Call `function(policy, policy_id)` on each policy of this level and those below that is not frozen."""
        return [function(policy, name) for name, policy in self.all_policies().items() if not policy.frozen]

    def all_policies(self) -> dict[str, Policy]:
        """This level's policies, then those below as `level_1`, `level_2` and so on."""
        return self.policies | {f"level_{h}": policy for h, policy in enumerate(self.policy.levels()) if h}

    def get_weights(self) -> dict[str, State]:
        """A copy of each policy's state: weights with their normalisers, or a graph."""
        return {name: deepcopy(policy.get_state()) for name, policy in self.all_policies().items()}

    def set_weights(self, weights: Mapping[str, State]) -> None:
        policies = self.all_policies()
        for name, state in weights.items():
            policies[name if name in policies else self.policy_map.require(name)].set_state(deepcopy(state))


def _checked(policy: Policy, situation: Situation) -> Decision:
    decision: Any = policy.act(situation)
    space, rows = policy.action_space, len(situation.slots)
    shape = (rows,) if space.choices else (rows, space.size)
    if not isinstance(decision, Decision) or getattr(decision.actions, "shape", None) != shape:
        raise UserError(f"{type(policy).__name__}.act must return a Decision whose actions have shape {shape}.")
    if decision.masks is not None:
        shape = (rows, policy.child_policy.goal_space.size if policy.child_policy else 0)
        if np.shape(decision.masks) != shape or not np.any(decision.masks, 1).all():
            raise UserError(f"{type(policy).__name__}'s masks need a child, the shape {shape}, and a True in each row.")
    return decision


def _part(whole: Situation, rows: Array, width: int) -> Situation:
    return whole.take(rows)._replace(state=whole.state[rows, :width])
