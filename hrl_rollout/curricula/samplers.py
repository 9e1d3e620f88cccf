"""The built-in curricula that mask, and the names of all."""

import re

import numpy as np
from pydantic import Field

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.settings import Count, NonNegative, Share
from hrl_rollout.core.types import Array, State
from hrl_rollout.curricula.curriculum import Curriculum, Units

CURRICULA = {
    "stochastic3": f"{__name__}:TargetSuccessCurriculum",
    "learning-progress": f"{__name__}:LearningProgressCurriculum",
    "relay": "hrl_rollout.curricula.relay:Relay",
    "mega": "hrl_rollout.curricula.frontier:Mega",
    "omega": "hrl_rollout.curricula.frontier:Omega",
    "skew-fit": "hrl_rollout.curricula.frontier:SkewFit",
    "intermediate": "hrl_rollout.curricula.frontier:Intermediate",
    "vds": "hrl_rollout.curricula.toward_task:ValueDisagreement",
    "hgg": "hrl_rollout.curricula.toward_task:HindsightGoals",
}
MAX_UNITS = 22  # all 2^n masks are weighed


class RecentSuccess(Curriculum):
    """Keeps the last `history_len` results of each unit."""

    def setup(self) -> None:
        self.history = np.zeros((0, self.n_units), bool)

    def update(self, successes: Array) -> None:
        self.set_state({"history": np.concatenate([self.history, successes])[-self.options.history_len :]})

    def update_where(self, successes: Array, counted: Array) -> None:
        """Each unit goes on from the episodes in which it counted. Results that it still lacks are failures."""
        results = [
            np.append(old, new[own]) for old, new, own in zip(self.history.T, successes.T, counted.T, strict=True)
        ]
        length = max(map(len, results))
        history = np.column_stack([np.pad(each, (length - len(each), 0)) for each in results])
        self.set_state({"history": history[-self.options.history_len :]})

    def get_state(self) -> State:
        return {"history": self.history}

    def set_state(self, state: State) -> None:
        self.history = state["history"]


class TargetSuccessCurriculum(RecentSuccess):
    """Favours masks whose estimated success rate is near a target."""

    class Options(Curriculum.Options):
        target_percent: NonNegative = Field(default=40, le=100)
        """The success rate that masks should have."""
        full_goal_percent: NonNegative = Field(default=10, le=100)
        """Episodes that get the whole goal regardless."""
        sharpness: NonNegative = 4
        """κ: how strongly masks near the target are favoured. 0 is uniform."""
        history_len: Count = 20
        """Episodes that each unit's success rate is taken over."""

    _cumulative: Array | None = None

    def setup(self) -> None:
        if self.n_units > MAX_UNITS:
            raise UserError(
                f"This curriculum weighs every mask, which works for up to {MAX_UNITS} units, and the goal has "
                f"{self.n_units}. Mask whole groups instead: curriculum.units=groups."
            )
        super().setup()

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._cumulative = None

    def draw(self, rng: np.random.Generator) -> Array:
        if rng.random() < self.options.full_goal_percent / 100:
            return self.task_units
        if self._cumulative is None:
            target = self.options.target_percent / 100
            prior = np.full(self.n_units, target ** (1 / self.n_units))
            rates = self.history.mean(0) if len(self.history) else prior
            self._cumulative = mask_probabilities(rates, target, self.options.sharpness).cumsum()
        code = self._cumulative.searchsorted(rng.random() * self._cumulative[-1], side="right")
        return np.asarray((code >> np.arange(self.n_units)) & 1, bool)


def mask_probabilities(rates: Array, target: float, sharpness: float) -> Array:
    """P(m) ∝ (1 − |∏ rates of the units in m − target|)^sharpness.

    (n,) to (2ⁿ,), where bit i of the index says whether unit i counts. The empty mask gets 0.
    """
    estimates = np.ones(1)
    for rate in rates:
        estimates = np.concatenate([estimates, estimates * rate])
    weights = (1 - np.abs(estimates - target)) ** sharpness
    weights[0] = 0
    if not weights.any():
        weights[1:] = 1
    return np.asarray(weights / weights.sum())


class LearningProgressCurriculum(RecentSuccess):
    """Lets a unit count more often the faster its success rate is changing."""

    class Options(Curriculum.Options):
        floor: Share = Field(default=0.3, gt=0)
        """The chance that a unit counts while its success rate stands still."""
        history_len: Count = 40
        """Episodes kept. Progress is the newer half's success rate against the older half's."""

    def draw(self, rng: np.random.Generator) -> Array:
        half = len(self.history) // 2
        chance = np.full(self.n_units, self.options.floor)
        if half and (progress := abs(self.history[-half:].mean(0) - self.history[:half].mean(0))).any():
            chance += (1 - chance) * progress / progress.max()
        mask = rng.random(self.n_units) < chance
        mask[rng.integers(self.n_units)] |= not mask.any()
        return np.asarray(mask)


def parse_sampling(text: str) -> dict[str, str]:
    """The options of TargetSuccessCurriculum that `stochastic3_a_b_c_d` stands for."""
    match = re.fullmatch("stochastic3" + r"_(\d+(?:\.\d+)?)" * 4, text)
    if not match:
        raise UserError(
            f"Cannot read the curriculum '{text}'. Write none, or stochastic3_a_b_c_d with a the target "
            "success in percent, b the percent of full goals, c the sharpness and d the history length, "
            "as in stochastic3_40_10_4_20."
        )
    return dict(zip(TargetSuccessCurriculum.Options.model_fields, match.groups(), strict=True))


def as_curriculum(curriculum: Curriculum | str | None, units: Units = "dimensions") -> Curriculum | None:
    if not isinstance(curriculum, str):
        return curriculum
    return None if curriculum == "none" else TargetSuccessCurriculum(units, **parse_sampling(curriculum))
