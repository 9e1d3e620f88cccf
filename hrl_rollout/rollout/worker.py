"""The one worker that runs at every level. To its parent, a worker is an environment."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import Any, Literal

import numpy as np

from hrl_rollout.core.batch import Rollout
from hrl_rollout.core.environment import Directive, Ending, Environment, Start, Step, StopTest
from hrl_rollout.core.episode import episode_seed
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.history import HasHistory, History
from hrl_rollout.core.policy import ActOptions, Policy, Situation
from hrl_rollout.core.types import Array, level_suffix
from hrl_rollout.curricula.curriculum import Curriculum
from hrl_rollout.curricula.samplers import as_curriculum
from hrl_rollout.envs.pools.opening import EnvContext, open_environment
from hrl_rollout.envs.pools.vector import VectorPool
from hrl_rollout.rollout.callbacks import CallbackSource, Notifier
from hrl_rollout.rollout.goal_sources import CurriculumGoals, GoalSource, TaskGoals, assigned_goals
from hrl_rollout.rollout.policy_map import HasPolicies, MappingFn, PolicyMap
from hrl_rollout.rollout.recorder import Recorder
from hrl_rollout.rollout.seating import Seating
from hrl_rollout.rollout.slots import Slots
from hrl_rollout.rollout.subgoal_env import SubgoalEnv

MAX_EPISODE_LENGTH = 100_000


class RolloutWorker(HasHistory, HasPolicies):
    """Collects and counts one level's experience, in `rollout_batch_size` slots at once.

    A policy with a `child_policy` gets a child worker as its environment: its actions are the child's
    goals, and one of its steps is one whole attempt of the child. `docs/sampling.md` has the arguments.
    """

    def __init__(
        self,
        make_env: Callable[..., Any] | Environment,
        policy: Policy | Mapping[str, Policy],
        *,
        rollout_batch_size: int = 1,
        history_len: int = 100,
        exploit: bool = False,
        noise_eps: float | None = None,
        random_eps: float | None = None,
        use_target_net: bool = False,
        compute_Q: bool = False,
        curriculum: Curriculum | str | None = None,
        rollout_fragment_length: int = 200,
        batch_mode: Literal["truncate_episodes", "complete_episodes"] = "truncate_episodes",
        callbacks: CallbackSource | None = None,
        policy_mapping_fn: MappingFn | None = None,
        env_config: Mapping[str, Any] | None = None,
        validate_env: Callable[[Any, EnvContext], None] | None = None,
        seed: int | Sequence[int] = 0,
        _parent: RolloutWorker | None = None,
    ) -> None:
        if batch_mode not in ("truncate_episodes", "complete_episodes"):
            raise UserError(f"batch_mode is truncate_episodes or complete_episodes, not '{batch_mode}'.")
        if min(rollout_batch_size, history_len, rollout_fragment_length) < 1:
            raise UserError("rollout_batch_size, history_len and rollout_fragment_length are at least 1.")
        self.h_level: int = _parent.h_level + 1 if _parent else 0
        self.exploit = exploit
        self.rollout_fragment_length = rollout_fragment_length
        self.batch_mode = batch_mode
        self.seed = seed
        self.episodes_started = 0
        self.policy_map = PolicyMap(policy, policy_mapping_fn)
        self.history = History(history_len)
        self.curriculum = as_curriculum(curriculum)
        self._options = ActOptions(noise_eps, random_eps, use_target_net, compute_Q)
        self._notify = Notifier(callbacks, self)
        self._parent = _parent

        if self.policy.timed and not _parent:
            raise UserError("A timed policy needs a parent, which sets its countdown.")
        trained_on = getattr(self.policy, "task", None)  # a policy that is already bound has one
        self.env = open_environment(make_env, rollout_batch_size, env_config, validate_env, trained_on)
        self.policy_map.bind(self.env.tasks, np.random.default_rng(seed))
        self.child_rollout: RolloutWorker | None = None
        if self.policy.child_policy:
            if isinstance(self.env, VectorPool):
                raise UserError(
                    "A vector environment works under a flat agent only: it moves every copy at each step, and in a "
                    "hierarchy some must wait. Have make_env return a single one, and set rollout_batch_size."
                )
            self.child_rollout = RolloutWorker(
                self.env,
                self.policy.child_policy,
                history_len=history_len,
                exploit=exploit,
                callbacks=self.callbacks,
                _parent=self,
                **self._options._asdict(),
            )
            self.env = SubgoalEnv(self.child_rollout)
        self._seating = seating = Seating(self.env)
        self._goals: GoalSource = (assigned_goals if _parent else TaskGoals)(self.policy, seating.count)
        if self.curriculum:
            self._goals = CurriculumGoals(self.policy, seating.count, self.curriculum)
        width = max(task.state_size for task in self.env.tasks.values())
        self._slots = Slots(seating, self._goals, width, self.h_level)
        self._recorder = Recorder(self.policy_map, seating)

    @property
    def is_leaf(self) -> bool:
        return self.child_rollout is None

    @property
    def callbacks(self) -> CallbackSource | None:
        return self._notify.callbacks

    def levels(self) -> list[RolloutWorker]:
        """This worker and its descendants, top first."""
        return [self, *(self.child_rollout.levels() if self.child_rollout else [])]

    # The step routine, and what a parent needs around it.

    def step(self, slots: Array, stop: StopTest | None = None) -> Step:
        """Act, step, record, call back. `slots` ascend. The result's `ending` and `reached` are this level's own."""
        situation = self._slots.situation(slots, self._options)
        began = perf_counter()
        decision = self.policy_map.act(situation, self._seating)
        tested = self._draw_tests(situation)
        decided = perf_counter()
        directive = Directive(situation.explore & ~tested, self._goals.stop_test(stop))
        below = self.env.step(slots, decision.actions, directive)
        self.history.add_time(acting=decided - began, stepping=perf_counter() - decided)

        facts = self._slots.facts(slots, below) | {"tested": tested}
        reached, ending = self._goals.judge(slots, below.state, below.success, below.ending, stop)
        step = below._replace(reached=reached, ending=ending)
        self._recorder.add(facts, situation, decision, below, step)
        for row, passed in enumerate(below.passed if self.callbacks and self.is_leaf else ()):
            for raw, info in passed:
                self._hear_of(slots[row], raw, info)
        finished = self._slots.advance(slots, step, below.reached, decision.q)
        self._notify("on_episode_step", situation.episodes)
        self._notify("on_episode_end", finished)
        if self._parent and self.callbacks:
            for row in np.flatnonzero(ending == Ending.NONE).tolist():
                self._parent._hear_of(slots[row], step.raw[row], step.infos[row])
        for episode, row in finished.items():
            summary = self._slots.summary(slots[row], step, row, self.policy_map.assigned(episode))
            self.history.record(summary)
            self._recorder.summaries.append(summary)
        self._recorder.take_imagined(situation.episodes)
        return step

    def reset(self, slots: Array, seeds: list[int]) -> Start:
        """Start new episodes of the simulator."""
        start = self.env.reset(slots, seeds)
        self._slots.reset(start, dict(zip(slots.tolist(), seeds, strict=True)))
        return start

    def begin(self, slots: Array, goals: Array, explore: Array) -> None:
        """Start an attempt at each goal, from wherever the slot stands."""
        episodes = self._slots.begin(slots, goals, explore)
        self.policy_map.begin(episodes)
        self._notify("on_episode_start", episodes)

    # Thin loops around it.

    def generate_rollouts(self, episodes: int | None = None, probe: bool = False) -> list[Rollout]:
        """Whole episodes, by default one per slot, as one batch per level, top first.

        A `probe` runs without noise or mask. Episodes that `sample` left running are dropped.
        """
        self._drain()
        wanted = self.env.num_envs if episodes is None else episodes
        for done in range(0, wanted, self.env.num_envs):
            self._run_whole(min(self.env.num_envs, wanted - done), probe)
        return self._drain()

    def sample(self) -> Rollout:
        """`rollout_fragment_length` × slots steps of this level: exactly, or at least in whole episodes."""
        wanted = self.rollout_fragment_length * self.env.num_envs
        whole = self.batch_mode == "complete_episodes"
        while self._recorder.count < wanted:
            if whole:
                self._run_whole(self.env.num_envs)
            else:
                if len(slots := self._slots.running()) < self._seating.count:
                    self._start(self._slots.idle_envs())
                    slots = self._slots.running()
                self.step(slots)
        return self._drain(None if whole else wanted)[0]

    def logs(self, prefix: str = "train") -> dict[str, float]:
        """Recent means for every level: `prefix/...` for the top, `prefix_1/...` below it, and so on."""
        label = prefix + level_suffix(self.h_level)
        means = self.history.means(is_parent=not self.is_leaf, is_masked=self.curriculum is not None)
        own = {f"{label}/{name}": value for name, value in means.items()}
        return own | (self.child_rollout.logs(prefix) if self.child_rollout else {})

    def close(self) -> None:
        self.env.close()

    def _hear_of(self, slot: int, raw: Any, info: Mapping[str, Any]) -> None:
        """Call back, here and above, for a simulator's step that does not end this level's own."""
        self._notify("on_episode_step", [self._slots.witness(slot, raw, info)])
        if self._parent:
            self._parent._hear_of(slot, raw, info)

    def _draw_tests(self, situation: Situation) -> Array:
        """Which subgoals the lower levels pursue without noise. All do while this level has none itself."""
        if self.is_leaf:
            return np.zeros(len(situation.slots), bool)
        tested = ~situation.explore
        for row in situation.exploring if self.policy.test_subgoal_perc else ():
            tested[row] = situation.episodes[row].rng.random() < self.policy.test_subgoal_perc
        return tested

    def _run_whole(self, count: int, probe: bool = False) -> None:
        if len(left := self._slots.abandon()):  # a vector environment restarts only when told of every copy
            self.env.reset(left, [0] * len(left))
        self._start(np.arange(count), probe)
        for _ in range(MAX_EPISODE_LENGTH + 1):
            if not len(slots := self._slots.running()):
                return
            self.step(slots)
        raise UserError(
            f"An episode is still going after {MAX_EPISODE_LENGTH:,} steps. Give the environment a time limit, "
            "for example env.kwargs.max_episode_steps=500."
        )

    def _start(self, envs: Array, probe: bool = False) -> None:
        if not len(envs):
            return
        seeds = [episode_seed(self.seed, self.episodes_started + n) for n in range(len(envs))]
        start = self.reset(self._seating.slots_of(envs), self._seating.per_slot(seeds))
        self.episodes_started += len(self._seating.envs_of(start.slots))
        explore = not (self.exploit or probe)  # what does not explore is evaluation, and pursues the task's own goal
        self.begin(start.slots, start.goal, np.full(len(start.slots), explore))

    def _drain(self, limit: int | None = None) -> list[Rollout]:
        return [self._recorder.drain(limit), *(self.child_rollout._drain() if self.child_rollout else [])]
