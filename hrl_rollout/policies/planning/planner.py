"""A parent that abstracts the state to predicates, plans, and hands down the plan's next step as a subgoal."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from pydantic import Field, field_validator

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.episode import Episode
from hrl_rollout.core.errors import UserError, missing_extra
from hrl_rollout.core.goal_space import masked_goal
from hrl_rollout.core.history import History
from hrl_rollout.core.policy import Decision, Policy, Situation
from hrl_rollout.core.runtime.imports import find_class
from hrl_rollout.core.settings import Count, Positive
from hrl_rollout.core.types import Array, State
from hrl_rollout.policies.planning.classifier import PredicateClassifier
from hrl_rollout.policies.planning.domain import Atom, Domain, Plan

Facts = frozenset[Atom]
DOMAINS = {"tower": "hrl_rollout.policies.planning.tower:TowerDomain"}


class PlannerPolicy(Policy):
    honours_costs = False
    sets_countdowns = False

    class Options(Policy.Options):
        domain: str = "tower"
        """`tower`, or your own `module:Class` that subclasses `Domain`."""
        search: str = "astar(blind())"
        """Fast Downward's search. This one gives shortest plans, so replanning cannot go round in circles."""
        timeout: Positive = Field(default=60.0, le=1e6)
        """Seconds that one call of the planner may take."""
        cache_size: Count = Field(default=10_000, le=10**9)
        """Plans kept in `plan_cache`."""
        history_len: Count = Field(default=100, le=10**9)
        """Recent episodes that this policy's metrics are taken over."""

        @field_validator("domain")
        @classmethod
        def _domain_exists(cls, name: str) -> str:
            find_class(name, Domain, DOMAINS)
            return name

    def setup(self, rng: np.random.Generator) -> None:
        try:
            from hrl_rollout.policies.planning.solver import Solver
        except ImportError:
            raise missing_extra("Planning", "planning") from None
        if self.child_policy is None:
            raise UserError("A planner gives subgoals, so it needs a level below it. Add one to `levels`.")
        options, space = self.options, self.goal_space
        self.domain: Domain = find_class(options.domain, Domain, DOMAINS)(
            self.task, space, self.child_policy.goal_space.plain
        )
        self._solver = Solver(Path(self.domain.pddl), self.domain.objects(), options.search, options.timeout)
        self.plan_cache = PlanCache(self._solver.solve, options.cache_size)
        self._classifier = PredicateClassifier(self.task.state_size + 2 * space.size, len(self._solver.atoms), rng)
        self._history = History(options.history_len)

    def act(self, situation: Situation) -> Decision:
        subgoals, predicates, steps_left = [], [], []
        for state, goal, episode in zip(situation.state, situation.goal, situation.episodes, strict=True):
            facts, wanted = self._abstract(state, goal)
            plan = self._replan(episode, facts, wanted)
            subgoals.append(self._ground(plan or (), state, goal))
            predicates.append([atom in facts for atom in self._solver.atoms])
            steps_left.append(_length(plan))
        extras = {"predicates": np.array(predicates, bool), "steps_left": np.array(steps_left)}
        return Decision(np.array(subgoals), extras=extras)

    def observe(self, batches: Sequence[Batch]) -> None:
        batch, space = batches[0].take(batches[0]["eps_id"] >= 0), self.goal_space
        if not batch.rows:
            return
        achieved = space.project(batch["obs"])
        goal = masked_goal(batch["goal"], achieved, batch["mask"])
        inputs = np.concatenate([batch["obs"], goal, space.offset(achieved, goal)], axis=1)
        # Scored before it trains on these rows, so that it cannot have memorised them.
        correct = (self._classifier.predict(inputs) == batch["predicates"]).all(1)
        self._classifier.fit(inputs, batch["predicates"])

        for rows in np.split(np.arange(batch.rows), np.flatnonzero(batch["t"] == 0)[1:]):
            last, steps_left = rows[-1], batch["steps_left"][rows]
            end = batch["new_obs"][last]  # no decision was made here, yet the last attempt counts too
            last_goal = masked_goal(batch["goal"][last], space.project(end), batch["mask"][last])
            left_at_end = _length(self.plan_cache(*self._abstract(end, last_goal)))
            self._history.add(
                {
                    "subgoal_succ": _share_completed(np.append(steps_left, left_at_end)),
                    "no_plan": float(np.isinf(steps_left).any()),
                    "correct": int(correct[rows].sum()),
                    "decisions": len(rows),
                }
            )

    def metrics(self) -> dict[str, float]:
        if not (recent := self._history.under("")):
            return {}
        return {
            "subgoal_succ": float(np.mean(recent["subgoal_succ"])),
            "rep_correct": sum(recent["correct"]) / sum(recent["decisions"]),
            "no_plan": float(np.mean(recent["no_plan"])),
        }

    def get_state(self) -> State:
        return {"classifier": self._classifier.get_state(), "history": self._history.get_state()}

    def set_state(self, state: State) -> None:
        self._classifier.set_state(state["classifier"])
        self._history.set_state(state["history"])

    def _abstract(self, state: Array, goal: Array) -> tuple[Facts, Facts]:
        facts, wanted = list(self.domain.facts(state, goal)), list(self.domain.wanted(goal))
        self._solver.check(facts + wanted)
        return frozenset(facts), frozenset(wanted)

    def _replan(self, episode: Episode, facts: Facts, wanted: Facts) -> Plan | None:
        """The episode's plan, which is looked up anew when the predicates have changed."""
        memory = episode.user_data
        if memory.get("planned_for") != (facts, wanted):
            memory.update(planned_for=(facts, wanted), plan=self.plan_cache(facts, wanted))
        plan: Plan | None = memory["plan"]
        return plan

    def _ground(self, plan: Plan, state: Array, goal: Array) -> Array:
        """The first step that asks something of the child, whose attempt would otherwise end at once, for ever."""
        space = self.domain.subgoal_space
        for action in plan:
            subgoal = self._checked(self.domain.subgoal(action, state, goal), f"subgoal for {action}")
            if not space.met(space.project(state), subgoal):
                return subgoal
        return self._checked(self.domain.final_subgoal(state, goal), "final_subgoal")

    def _checked(self, subgoal: Array, source: str) -> Array:
        subgoal, size = np.asarray(subgoal, np.float32), self.action_space.size
        if subgoal.shape != (size,) or not np.isfinite(subgoal).all():
            raise UserError(
                f"{type(self.domain).__name__}.{source} must return {size} finite values, one for each of the "
                f"child's goal dimensions, and returned {subgoal!s:.80}."
            )
        return subgoal


def _length(plan: Plan | None) -> float:
    return np.inf if plan is None else float(len(plan))


def _share_completed(steps_left: Array) -> float:
    """How much of the first plan an episode got through, from its plans' lengths over time."""
    first = steps_left[0]
    if np.isinf(first):
        return 0.0
    return float(1 - steps_left.min() / first) if first else 1.0


class PlanCache:
    """The planner is slow and its questions recur, so this holds the `size` latest used answers, "no plan" included.

    An entry is only ever the planner's answer to that very question, never the rest of an earlier plan.
    So what the cache holds changes no decision, and it need not be saved or shared between ranks.
    """

    def __init__(self, solve: Callable[[Facts, Facts], Plan | None], size: int) -> None:
        self._solve = lru_cache(maxsize=size)(solve)

    def __call__(self, facts: Facts, wanted: Facts) -> Plan | None:
        return self._solve(facts, wanted)

    def __len__(self) -> int:
        return self._solve.cache_info().currsize

    @property
    def hits(self) -> int:
        return self._solve.cache_info().hits

    @property
    def misses(self) -> int:
        return self._solve.cache_info().misses

    @property
    def hit_rate(self) -> float:
        """Over all look-ups of this process."""
        return self.hits / max(self.hits + self.misses, 1)
