"""The one worker that runs at every level. To its parent, a worker is an environment.

`step` and `attempt` call each other down the levels. They are generators, which pause wherever the simulators must
move. So the same code serves a worker that steps its own simulators, in `run`, and a caller who does, in `outside.py`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import Any, Literal, TypeVar, cast

import numpy as np

from hrl_rollout.core.batch import Rollout, Summary
from hrl_rollout.core.environment import Directive, Ending, Environment, Layer, Routine, Start, Step, StopTest
from hrl_rollout.core.episode import episode_seed
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.history import HasHistory, History
from hrl_rollout.core.policy import ActOptions, Decision, Policy, Situation
from hrl_rollout.core.types import Array, level_suffix
from hrl_rollout.curricula.curriculum import Curriculum
from hrl_rollout.curricula.samplers import as_curriculum
from hrl_rollout.envs.pools.opening import EnvContext, open_environment
from hrl_rollout.envs.pools.vector import vector_under
from hrl_rollout.rollout.abreast import Abreast
from hrl_rollout.rollout.callbacks import CallbackSource, Notifier
from hrl_rollout.rollout.goal_sources import CurriculumGoals, GoalSource, TaskGoals, assigned_goals
from hrl_rollout.rollout.past import Past
from hrl_rollout.rollout.policy_map import HasPolicies, MappingFn, PolicyMap
from hrl_rollout.rollout.recorder import Recorder
from hrl_rollout.rollout.seating import Seating
from hrl_rollout.rollout.slots import Slots

MAX_EPISODE_LENGTH = 100_000

T = TypeVar("T")
Told = TypeVar("Told", Start, Step)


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
        self._notify: Notifier = Notifier(callbacks, self, _parent._notify if _parent else None)
        self.callbacks = self._notify.callbacks
        self.decision: Decision | None = None  # the latest

        if self.policy.timed and not _parent:
            raise UserError("A timed policy needs a parent, which sets its countdown.")
        trained_on = getattr(self.policy, "task", None)  # a policy that is already bound has one
        self.env = open_environment(make_env, rollout_batch_size, env_config, validate_env, trained_on)
        self.policy_map.bind(self.env.tasks, np.random.default_rng(seed))
        self._vector = vector_under(self.env)
        self._abreast = Abreast(self.step) if self._vector and self.policy.child_policy else None
        self.child_rollout: RolloutWorker | None = None
        if self.policy.child_policy:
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
        self.goals: GoalSource = (assigned_goals if _parent else TaskGoals)(self.policy, seating.count)
        if self.curriculum:
            self.goals = CurriculumGoals(self.policy, seating.count, self.curriculum)
        width = max(task.state_size for task in self.env.tasks.values())
        self._slots = Slots(seating, self.goals, width, self.h_level)
        self._past = Past(self.policy.task, seating.count) if self.is_leaf and self.policy.task.history else None
        self.recorder = Recorder(self.policy_map, seating)

    def step(self, slots: Array, stop: StopTest | None = None) -> Routine[Step]:
        """Decide, have it carried out, judge, record. `slots` ascend. `ending` and `reached` are this level's own."""
        situation = self._slots.situation(slots, self._options)
        began = perf_counter()
        self.decision = decision = self.policy_map.act(situation, self._seating)
        tested = self._draw_tests(situation)
        self.history.seconds_acting += perf_counter() - began

        directive = Directive(situation.explore & ~tested, self.goals.stop_test(stop), decision.masks)
        if self.child_rollout:
            if decision.performers:
                self.child_rollout.policy_map.stand_ins.update(zip(slots.tolist(), decision.performers, strict=True))
            subgoals = decision.actions if decision.subgoals is None else decision.subgoals
            below = yield from self.child_rollout.attempt(slots, subgoals, directive)
        elif self._past:
            below = yield from self._past.step(slots, decision.actions, directive, self._perceived)
        else:
            below = self._perceived((yield slots, decision.actions, directive))

        facts = self._slots.facts(slots, below) | {"tested": tested}
        reached, ending = self.goals.judge(slots, below.state, below.success, below.ending, stop)
        step = below._replace(reached=reached, ending=ending)
        summaries = self._advance(situation, decision, below, step)
        self.recorder.add(facts, situation, decision, below, step, summaries)
        return step

    def attempt(self, slots: Array, goals: Array, directive: Directive) -> Routine[Step]:
        """Pursue each goal until that ends, which is one step of the parent. Slots that end early wait for the rest."""
        self.goals.assign_masks(slots, directive.masks)
        self.begin(slots, goals, directive.explore)
        first = yield from self.step(slots, directive.stop)
        whole = first.copy()  # the first is recorded as it is
        while len(rows := np.flatnonzero(whole.ending == Ending.NONE)):
            step = yield from self.step(slots[rows], directive.stop)
            whole.extend(rows, step)
        return whole

    def play(self, episodes: int, probe: bool = False) -> Routine[None]:
        """One whole episode in each of the first so many simulators."""
        self._slots.abandon()
        if self._vector:
            self._vector.abandon()
        if self._abreast:
            self._abreast.abandon()
        self._start(np.arange(episodes), probe)
        for _ in range(MAX_EPISODE_LENGTH + 1):
            if not len(slots := self._slots.running()):
                return
            yield from (self._abreast or self).step(slots)
        raise UserError(
            f"An episode is still going after {MAX_EPISODE_LENGTH:,} steps. Give the environment a time limit, "
            "for example env.kwargs.max_episode_steps=500."
        )

    def run(self, routine: Routine[T]) -> T:
        """Take one of those three to its end, in the worker's own simulators."""
        leaf = self.levels()[-1]
        step: Any = None
        while True:
            try:
                request = routine.send(step)
            except StopIteration as end:
                return cast(T, end.value)
            began = perf_counter()
            step = leaf.env.step(*request)
            leaf.history.seconds_stepping += perf_counter() - began

    def reset(self, slots: Array, seeds: list[int]) -> Start:
        """Start new episodes of the simulator."""
        start = self._perceived(self.env.reset(slots, seeds))
        start = self._past.begin(start) if self._past else start
        self._slots.reset(start, dict(zip(slots.tolist(), seeds, strict=True)))
        return start

    def begin(self, slots: Array, goals: Array, explore: Array) -> None:
        """Start an attempt at each goal, from wherever the slot stands."""
        episodes = self._slots.begin(slots, goals, explore)
        self.policy_map.begin(episodes)
        self._notify.of_start(episodes)

    def generate_rollouts(self, episodes: int | None = None, probe: bool = False) -> list[Rollout]:
        """Whole episodes, by default one per slot, as one batch per level, top first.

        A `probe` runs without noise or mask. Episodes that `sample` left running are dropped.
        """
        self.drain()
        wanted = self.env.num_envs if episodes is None else episodes
        for done in range(0, wanted, self.env.num_envs):
            self.run(self.play(min(self.env.num_envs, wanted - done), probe))
        return self.drain()

    def sample(self) -> Rollout:
        """`rollout_fragment_length` × slots steps of this level: exactly, or at least in whole episodes."""
        wanted = self.rollout_fragment_length * self.env.num_envs
        whole = self.batch_mode == "complete_episodes"
        while self.recorder.count < wanted:
            if whole:
                self.run(self.play(self.env.num_envs))
            else:
                if len(slots := self._slots.running()) < self._seating.count:
                    self._start(self._slots.idle_envs())
                    slots = self._slots.running()
                self.run((self._abreast or self).step(slots))
        return self.drain(None if whole else wanted)[0]

    def logs(self, prefix: str = "train") -> dict[str, float]:
        """Recent means for every level: `prefix/...` for the top, `prefix_1/...` below it, and so on."""
        label = prefix + level_suffix(self.h_level)
        means = self.history.means(is_parent=not self.is_leaf, is_masked=self.curriculum is not None)
        own = {f"{label}/{name}": value for name, value in means.items()}
        return own | (self.child_rollout.logs(prefix) if self.child_rollout else {})

    def drain(self, limit: int | None = None) -> list[Rollout]:
        """Hand over what each level has recorded, top first: all, or only `limit` steps of this one."""
        return [self.recorder.drain(limit), *(self.child_rollout.drain() if self.child_rollout else [])]

    def levels(self) -> list[RolloutWorker]:
        """This worker and its descendants, top first."""
        return [self, *(self.child_rollout.levels() if self.child_rollout else [])]

    @property
    def is_leaf(self) -> bool:
        return self.child_rollout is None

    def close(self) -> None:
        self.env.close()

    def _perceived(self, told: Told) -> Told:
        """Outside training, every level acts on the lowest's estimate of what is privileged."""
        if self.exploit and self.is_leaf and self.policy.task.layout.privileged:
            return told._replace(state=self.policy.estimated(told.state))
        return told

    def _advance(self, situation: Situation, decision: Decision, below: Step, step: Step) -> list[Summary]:
        """Move the slots on, and call back. Returns the episodes that are now over."""
        slots = situation.slots
        if self.is_leaf:
            self._notify.of_repeats(situation.episodes, below)
        finished = self._slots.advance(slots, step, below.reached, decision.q)
        self._notify.of_step(situation.episodes, step, finished)
        summaries = [
            self._slots.summary(slots[row], step, row, self.policy_map.assigned(episode))
            for episode, row in finished.items()
        ]
        for summary in summaries:
            self.history.record(summary)
        return summaries

    def _draw_tests(self, situation: Situation) -> Array:
        """Which subgoals the lower levels pursue without noise. All do while this level has none itself."""
        if self.is_leaf:
            return np.zeros(len(situation.slots), bool)
        tested = ~situation.explore
        for row in situation.exploring if self.policy.test_subgoal_perc else ():
            tested[row] = situation.episodes[row].rng.random() < self.policy.test_subgoal_perc
        return tested

    def _start(self, envs: Array, probe: bool = False) -> None:
        if not len(envs):
            return
        seeds = [episode_seed(self.seed, self.episodes_started + n) for n in range(len(envs))]
        start = self.reset(self._seating.slots_of(envs), self._seating.per_slot(seeds))
        self.episodes_started += len(self._seating.envs_of(start.slots))
        explore = not (self.exploit or probe)  # what does not explore is evaluation, and pursues the task's own goal
        self.begin(start.slots, start.goal, np.full(len(start.slots), explore))


class SubgoalEnv(Layer):
    """A worker as an environment: an action is a goal, and a step is its whole attempt at that."""

    def __init__(self, worker: RolloutWorker) -> None:
        super().__init__(worker.env)
        self._worker = worker

    def reset(self, slots: Array, seeds: list[int]) -> Start:
        return self._worker.reset(slots, seeds)

    def step(self, slots: Array, actions: Array, directive: Directive) -> Step:
        if vector_under(self):
            raise UserError("Over a vector environment no slot can wait for another's subgoal. Use the top's `sample`.")
        return self._worker.run(self._worker.attempt(slots, actions, directive))
