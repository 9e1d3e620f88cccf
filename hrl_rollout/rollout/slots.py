"""Where each slot of one level stands, and when its attempt is over."""

import math
from typing import Any

import numpy as np

from hrl_rollout.core.batch import Summary
from hrl_rollout.core.environment import Ending, Environment, Start, Step, StopTest
from hrl_rollout.core.episode import Episode, level_rng
from hrl_rollout.core.goal_space import masked_goal
from hrl_rollout.core.policy import ActOptions, Policy, Situation
from hrl_rollout.core.types import Array
from hrl_rollout.goals.curriculum import Curriculum


class Slots:
    def __init__(self, env: Environment, policy: Policy, h_level: int) -> None:
        self.agents = list(env.tasks)
        self._policy = policy
        self._space = policy.goal_space
        self._h_level = h_level
        self._ends_on_arrival = policy.stops_at_goal(h_level)
        self._alone = h_level == 0 and not (policy.child_policy or policy.horizon)  # the simulator alone ends it
        self._attempts = 0

        self.count = count = env.num_envs * len(self.agents)
        self._agent = self.agents * env.num_envs
        self._state = np.zeros((count, max(task.state_size for task in env.tasks.values())), np.float32)
        self._goal = np.zeros((count, self._space.size), np.float32)
        self._mask = np.ones((count, self._space.size), bool)
        self._running, self._explore = np.zeros((2, count), bool)
        # The simulator judges the task's own goal. Subgoals and masked goals are judged here.
        self._self_judged = np.zeros(count, bool)
        self._judges_any = False
        self._t, self._episode_id, self._subgoals_achieved = np.zeros((3, count), np.int64)
        self._q_sum = np.zeros(count)
        self._raw: dict[int, Any] = {}
        self._randomness: dict[int, tuple[int, np.random.Generator]] = {}
        self._episodes: dict[int, Episode] = {}

    def of(self, envs: Array) -> Array:
        """The slots of these simulators."""
        return np.ravel(envs[:, None] * len(self.agents) + np.arange(len(self.agents)))

    def running(self) -> Array:
        return self._running.nonzero()[0]

    def idle_envs(self) -> Array:
        return (~self._busy_envs()).nonzero()[0]

    def abandon(self) -> Array:
        """Drop the running episodes. Returns their simulators' slots."""
        left = self.of(np.flatnonzero(self._busy_envs()))
        self._running[:] = False
        return left

    def reset(self, start: Start, seeds: dict[int, int]) -> None:
        self._state[start.slots] = start.state
        for slot, raw in zip(start.slots.tolist(), start.raw, strict=True):
            self._raw[slot] = raw
            self._randomness[slot] = seeds[slot], level_rng(seeds[slot], self._h_level)

    def begin(self, slots: Array, goals: Array, explore: Array, curriculum: Curriculum | None) -> list[Episode]:
        """Open one episode per simulator, which its agents share."""
        episodes = []
        for slot in slots.tolist():
            env_id, agent = divmod(slot, len(self.agents))
            if agent == 0:
                episodes.append(Episode(self._attempts, env_id, *self._randomness[slot]))
                self._attempts += 1
            episode = self._episodes[slot] = episodes[-1]
            episode.raw_observations[self.agents[agent]] = self._raw[slot]
            episode.agent_rewards[self.agents[agent]] = 0.0
            self._episode_id[slot] = episode.episode_id
            self._mask[slot] = curriculum.draw_mask(episode.rng) if curriculum else True
        self._goal[slots] = goals
        self._explore[slots] = explore
        self._self_judged[slots] = self._h_level > 0 or ~self._mask[slots].all(1)
        self._judges_any = bool(self._self_judged.any())
        self._running[slots] = True
        self._t[slots] = self._subgoals_achieved[slots] = self._q_sum[slots] = 0
        return episodes

    def situation(self, slots: Array, options: ActOptions) -> Situation:
        state, goal = self._state.take(slots, 0), self._goal.take(slots, 0)
        achieved = self._space.project(state)
        if self._h_level == 0 and self._judges_any:
            goal = masked_goal(goal, achieved, self._mask.take(slots, 0))
        episodes = [self._episodes[slot] for slot in slots.tolist()]
        return Situation(state, achieved, goal, self._explore[slots], episodes, slots, options)

    def draw_tests(self, slots: Array) -> Array:
        """Which subgoals the lower levels pursue without noise. All do while this level has none itself."""
        if self._policy.child_policy is None:
            return np.zeros(len(slots), bool)
        tested = ~self._explore[slots]
        if share := self._policy.test_subgoal_perc:
            for row in np.flatnonzero(~tested):
                tested[row] = self._episodes[slots[row]].rng.random() < share
        return tested

    def stop_test(self, ancestors: StopTest | None) -> StopTest | None:
        """The test that interrupts the child: this level's goal is met, or an ancestor's."""
        if self._policy.child_policy is None or not (self._ends_on_arrival and self._judges_any):
            return ancestors
        if ancestors is None:
            return self._met
        return lambda slots, state: self._met(slots, state) | ancestors(slots, state)

    def judge(self, slots: Array, below: Step, ancestors: StopTest | None) -> Step:
        """A step of the environment, with `reached` and `ending` as they are for this level."""
        reached = below.success
        if self._alone and not self._judges_any:
            return below.judged(reached, below.ending)
        if self._h_level:
            reached = self._met(slots, below.state)
        elif self._judges_any:
            reached = self._met(slots, below.state) | (reached & ~self._self_judged[slots])
        ending = Ending.of_attempt(
            below=below.ending,
            reached=reached,
            ends_on_arrival=self._ends_on_arrival,
            interrupted=ancestors(slots, below.state) if ancestors else False,
            exhausted=self._t[slots] + 1 >= (self._policy.horizon or np.inf),
        )
        return below.judged(reached, ending)

    def facts(self, slots: Array, below: Step) -> dict[str, Array]:
        """The columns that say whose step this is, and toward what. The goal is stored unmasked."""
        return {
            "goal": self._goal.take(slots, 0) if self._h_level else below.scored_goal,
            "mask": self._mask.take(slots, 0),
            "eps_id": self._episode_id[slots],
            "t": self._t[slots],
        }

    def advance(self, slots: Array, step: Step, child_reached: Array, q: Array | None) -> dict[Episode, int]:
        """Move the slots on. Returns the episodes that are now over, each with one of its rows."""
        at = slice(None) if len(slots) == self.count else slots  # quicker, and the same since slots ascend
        self._state[at] = step.state
        if self._h_level == 0:
            self._goal[at] = step.goal  # a task may move its goal within an episode
        self._t[at] = times = self._t[at] + 1
        if self._policy.child_policy:
            self._subgoals_achieved[at] += child_reached
        self._q_sum[at] = np.nan if q is None else self._q_sum[at] + q

        rows = zip(slots.tolist(), times.tolist(), step.reward.tolist(), step.raw, step.infos, strict=True)
        for slot, t, reward, raw, info in rows:
            episode, agent = self._episodes[slot], self._agent[slot]
            episode.length = t
            episode.agent_rewards[agent] += reward
            episode.raw_observations[agent] = self._raw[slot] = raw
            episode.infos[agent] = info
        if not len(over := step.ending.nonzero()[0]):
            return {}
        self._running[slots[over]] = False
        busy = self._busy_envs()
        ended = {self._episodes[slots[row]]: row for row in over.tolist()}
        return {episode: row for episode, row in ended.items() if not busy[episode.env_id]}

    def summary(self, slot: int, last: Step, row: int, policies: list[str]) -> Summary:
        episode = self._episodes[slot]
        own = range(first := slot - slot % len(self.agents), first + len(self.agents))
        q = [float(self._q_sum[s] / self._t[s]) for s in own if not math.isnan(self._q_sum[s])]  # NaN: it gave none
        return Summary(
            length=episode.length,
            reward=episode.total_reward,
            success=bool((last.reached if self._h_level else last.success)[row]),
            masked_success=bool(last.reached[row]),
            subgoals_achieved=int(self._subgoals_achieved[slot]),
            mean_q=sum(q) / len(q) if q else None,
            agent_rewards=list(zip(policies, episode.agent_rewards.values(), strict=True)),
            custom_metrics={name: float(value) for name, value in episode.custom_metrics.items()},
        )

    def _busy_envs(self) -> Array:
        return np.asarray(self._running.reshape(-1, len(self.agents)).any(1))

    def _met(self, slots: Array, state: Array) -> Array:
        achieved, goal = self._space.project(state), self._goal.take(slots, 0)
        if self._h_level:
            return self._space.met(achieved, goal)
        return np.asarray(self._space.met(achieved, goal, self._mask[slots]) & self._self_judged[slots])
