"""Where each slot of one level stands, and the episode that it is in."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from hrl_rollout.core.batch import Summary
from hrl_rollout.core.environment import Start, Step, cost_columns
from hrl_rollout.core.episode import Episode, level_rng
from hrl_rollout.core.policy import ActOptions, Situation
from hrl_rollout.core.types import Array
from hrl_rollout.rollout.goal_sources import GoalSource
from hrl_rollout.rollout.seating import Seating


class Slots:
    def __init__(self, seating: Seating, goals: GoalSource, state_size: int, h_level: int) -> None:
        self._seating = seating
        self._goals = goals
        self._h_level = h_level
        self._attempts = 0
        self._state = np.zeros((seating.count, state_size), np.float32)
        self._running, self._explore = np.zeros((2, seating.count), bool)
        self._episode_id, self._subgoals_achieved = np.zeros((2, seating.count), np.int64)
        self._q_sum, self._steps = np.zeros((2, seating.count))
        self._costs = defaultdict[str, Array](lambda: np.zeros(seating.count))
        self._raw: dict[int, Any] = {}
        self._randomness: dict[int, tuple[int, np.random.Generator]] = {}
        self._episodes: dict[int, Episode] = {}
        self._trails: dict[int, list[Array]] = {}  # below the top, each attempt's states

    def running(self) -> Array:
        return self._running.nonzero()[0]

    def idle_envs(self) -> Array:
        return np.flatnonzero(~self._seating.any_per_env(self._running))

    def abandon(self) -> None:
        """Drop the running episodes."""
        self._running[:] = False

    def reset(self, start: Start, seeds: dict[int, int]) -> None:
        self._state[start.slots] = start.state
        for slot, raw in zip(start.slots.tolist(), start.raw, strict=True):
            self._raw[slot] = raw
            self._randomness[slot] = seeds[slot], level_rng(seeds[slot], self._h_level)

    def begin(self, slots: Array, goals: Array, explore: Array) -> list[Episode]:
        """Open one episode per simulator, which its agents share."""
        opened: dict[int, Episode] = {}
        for slot, env_id in zip(slots.tolist(), self._seating.env_id[slots].tolist(), strict=True):
            if env_id not in opened:
                opened[env_id] = Episode(self._attempts + len(opened), env_id, *self._randomness[slot])
            episode = self._episodes[slot] = opened[env_id]
            episode.raw_observations[self._seating.agent[slot]] = self._raw[slot]
            episode.agent_rewards[self._seating.agent[slot]] = 0.0
            self._episode_id[slot] = episode.episode_id
        self._attempts += len(opened)
        if self._h_level:
            self._trails.update((slot, [self._state[slot].copy()]) for slot in slots.tolist())
        self._running[slots], self._explore[slots] = True, explore
        self._subgoals_achieved[slots] = self._q_sum[slots] = self._steps[slots] = 0
        for total in self._costs.values():
            total[slots] = 0
        self._goals.begin(slots, goals, self._state[slots], explore, self._episodes_of(slots))
        return list(opened.values())

    def situation(self, slots: Array, options: ActOptions) -> Situation:
        state = self._state.take(slots, 0)
        achieved = self._goals.space.project(state)
        goal = self._goals.pursued(slots, achieved)
        return Situation(state, achieved, goal, self._explore[slots], self._episodes_of(slots), slots, options)

    def facts(self, slots: Array, below: Step) -> dict[str, Array]:
        """The columns that say whose step this is, and toward what."""
        return self._goals.columns(slots, below) | {"eps_id": self._episode_id[slots]}

    def advance(self, slots: Array, step: Step, child_reached: Array, q: Array | None) -> dict[Episode, int]:
        """Move the slots on. Returns the episodes that are now over, each with one of its rows."""
        self._state[slots] = step.state
        self._goals.follow(slots, step)
        self._subgoals_achieved[slots] += child_reached
        self._q_sum[slots] += np.nan if q is None else q
        for name, cost in cost_columns(step.facts).items():
            self._costs[name][slots] += cost
        if "cost" in step.facts:
            self._steps[slots] += step.steps

        for row, slot in enumerate(slots.tolist()) if self._h_level else ():
            self._trails[slot].append(step.state[row])
        times = self._goals.t[slots].tolist()
        for slot, t, reward, raw, info in zip(
            slots.tolist(), times, step.reward.tolist(), step.raw, step.infos, strict=True
        ):
            episode, agent = self._episodes[slot], self._seating.agent[slot]
            episode.length = t
            episode.agent_rewards[agent] += reward
            episode.raw_observations[agent] = self._raw[slot] = raw
            episode.infos[agent] = info
        if not len(over := step.ending.nonzero()[0]):
            return {}
        self._running[slots[over]] = False
        busy = self._seating.any_per_env(self._running)
        ended = {self._episodes[slots[row]]: row for row in over.tolist()}
        return {episode: row for episode, row in ended.items() if not busy[episode.env_id]}

    def summary(self, slot: int, last: Step, row: int, policies: list[str]) -> Summary:
        episode = self._episodes[slot]
        own = self._seating.slots_of(episode.env_id)
        q = [mean for mean in (self._q_sum[own] / self._goals.t[own]).tolist() if not math.isnan(mean)]  # NaN: none
        costs = {name: float(total[own].sum()) for name, total in self._costs.items()}
        if "cost" in costs:
            costs["cost_per_step"] = costs.pop("cost") / self._steps[slot]
        return Summary(
            length=episode.length,
            reward=episode.total_reward,
            success=bool(self._goals.succeeded(last)[row]) or self._on_its_way(slot),
            masked_success=bool(last.reached[row]),
            subgoals_achieved=int(self._subgoals_achieved[slot]),
            mean_q=sum(q) / len(q) if q else None,
            agent_rewards=list(zip(policies, episode.agent_rewards.values(), strict=True)),
            custom_metrics={name: float(value) for name, value in episode.custom_metrics.items()},
            costs=costs,
        )

    def _on_its_way(self, slot: int) -> bool:
        return bool(self._h_level) and self._goals.on_its_way(slot, np.array(self._trails[slot]))

    def _episodes_of(self, slots: Array) -> list[Episode]:
        return [self._episodes[slot] for slot in slots.tolist()]
