"""A learned parent that starts as a planner's apprentice, and takes over once it does no worse."""

from collections import deque
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from pydantic import Field
from scipy.special import expit

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.policy import Decision, Situation
from hrl_rollout.core.settings import Count, Positive
from hrl_rollout.core.types import State
from hrl_rollout.policies.actor_critic import ActorCriticPolicy
from hrl_rollout.policies.planning.planner import PlannerPolicy

_LEAST_GROWTH = 1.02  # from one quarter of the record to the next, for success to count as still rising
_LEAST_SUCCESS = 0.01


class Handover:
    """The chance that the learned parent acts: sigmoid(sharpness · (recent success − threshold))."""

    def __init__(self, history_len: int, record_len: int, sharpness: float) -> None:
        self.threshold = 1.0
        self._settled = False
        self._sharpness = sharpness
        self._outcomes: deque[bool] = deque(maxlen=history_len)
        self._record: deque[float] = deque(maxlen=record_len)  # of `success`, after each episode

    @property
    def success(self) -> float:
        """Episodes yet to come count as failures, so that a lucky first one hands nothing over."""
        return sum(self._outcomes) / (self._outcomes.maxlen or 1)

    @property
    def chance(self) -> float:
        return float(expit(self._sharpness * (self.success - self.threshold)))

    def add(self, outcomes: Sequence[bool]) -> None:
        for outcome in outcomes:
            self._outcomes.append(outcome)
            self._record.append(self.success)
        if not self._settled and len(self._record) == self._record.maxlen:
            record, quarter = list(self._record), len(self._record) // 4
            if _LEAST_SUCCESS < fmean(record[-quarter:]) < _LEAST_GROWTH * fmean(record[-2 * quarter : -quarter]):
                self.threshold, self._settled = self.success, True

    def get_state(self) -> State:
        return {
            "threshold": self.threshold,
            "settled": self._settled,
            "outcomes": list(self._outcomes),
            "record": list(self._record),
        }

    def set_state(self, state: State) -> None:
        self.threshold, self._settled = state["threshold"], state["settled"]
        self._outcomes = deque(state["outcomes"], self._outcomes.maxlen)
        self._record = deque(state["record"], self._record.maxlen)


class MixedPolicy(ActorCriticPolicy):
    """Each subgoal is the planner's or the actor's. Replay takes in both, so the learner trains on both."""

    honours_costs = False
    sets_countdowns = False

    class Options(ActorCriticPolicy.Options, PlannerPolicy.Options):
        sharpness: Positive = 48.0
        """How steeply the learned parent's share rises as recent success passes the threshold."""
        record_len: Count = Field(default=2000, ge=4, le=10**9)
        """Episodes in the record whose last two quarters tell whether success has levelled off."""

    def setup(self, rng: np.random.Generator) -> None:
        options = self.options
        planning = options.model_dump(include=set(PlannerPolicy.Options.model_fields))
        self.planner = PlannerPolicy(self.child_policy, goal_space=self.goal_space, **planning)
        self.planner.bind(self.task, rng)
        super().setup(rng)
        self.handover = Handover(options.history_len, options.record_len, options.sharpness)
        self._decisions: deque[list[int]] = deque(maxlen=options.history_len)  # per episode: [learned, all]

    def act(self, situation: Situation) -> Decision:
        planned, own = self.planner.act(situation), super().act(situation)
        learned = np.array([episode.rng.random() for episode in situation.episodes]) < self.handover.chance
        subgoals = np.where(learned[:, None], own.actions, planned.actions)
        return Decision(subgoals, own.q, {**planned.extras, "learned": learned})

    def observe(self, batches: Sequence[Batch]) -> None:
        self.planner.observe(batches)
        batch = batches[0].take(batches[0]["eps_id"] >= 0)
        if batch.rows:
            episodes = np.split(np.arange(batch.rows), np.flatnonzero(batch["t"] == 0)[1:])
            self._decisions.extend([int(batch["learned"][rows].sum()), len(rows)] for rows in episodes)
            self.handover.add([bool(batch["reached"][rows[-1]]) for rows in episodes])

    def metrics(self) -> dict[str, float]:
        if not self._decisions:
            return {}
        learned, decisions = map(sum, zip(*self._decisions, strict=True))
        return self.planner.metrics() | {
            "learned_share": learned / decisions,
            "planner_share": 1 - learned / decisions,
            "handover_threshold": self.handover.threshold,
        }

    def get_state(self) -> State:
        return super().get_state() | {
            "planner": self.planner.get_state(),
            "handover": self.handover.get_state(),
            "decisions": list(self._decisions),
        }

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self.planner.set_state(state["planner"])
        self.handover.set_state(state["handover"])
        self._decisions = deque(state["decisions"], self._decisions.maxlen)
