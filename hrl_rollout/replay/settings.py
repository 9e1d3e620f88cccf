"""What a config says about replay."""

from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from hrl_rollout.core.runtime.imports import find_class
from hrl_rollout.core.settings import Count, Index, NonNegative, Positive, Settings, Share
from hrl_rollout.core.types import Array
from hrl_rollout.replay.hindsight import RELABELLERS, Relabeller
from hrl_rollout.replay.terms import NamedTerm


class Mixture(Settings, extra="allow"):
    """Weights of the sources that each row's goal is drawn from. Those left out are 0."""

    __pydantic_extra__: dict[str, NonNegative] = Field(init=False)  # the user's own, by `module:Class`
    real: NonNegative = 0
    """The goal that was pursued."""
    future: NonNegative = 0
    """What this or a later step of the same attempt achieved."""
    final: NonNegative = 0
    """What the attempt's last step achieved."""
    episode: NonNegative = 0
    """What any step of the same attempt achieved."""
    actual: NonNegative = 0
    """Any goal that was ever pursued."""
    achieved: NonNegative = 0
    """Anything that was ever achieved."""
    task: NonNegative = 0
    """Any goal that the task ever set. It differs from `actual` under a curriculum that chooses goals."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            find_class(str(key), Relabeller, RELABELLERS)
        return data

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.strategies():
            raise ValueError("give at least one source a weight; `real: 1` turns hindsight off.")
        return self

    def strategies(self) -> list[tuple[type[Relabeller], float]]:
        return [(find_class(name, Relabeller, RELABELLERS), weight) for name, weight in self if weight]


class ReplaySettings(Settings):
    capacity: Count = 1_000_000
    """Rows kept."""
    warm_up: Index = Field(default=0, le=10**10)
    """Rows to collect before the first update. Learning never starts before an episode has ended."""
    relabel: Mixture = Mixture(real=0.2, future=0.8)
    """Where each sampled row's goal comes from. A key may also be your own `module:Class`."""
    full_goal_share: Share = 0.0
    """Under goal masks: the share of rows that are replayed without theirs."""
    other_mask_share: Share = 0.0
    """Under goal masks: a further share that is replayed under the mask of any other episode."""
    moved_share: Share = 0.0
    """Share of rows drawn only from episodes whose achieved goal moved by more than its tolerance."""
    motion_bonus: Share = 0.0
    """Added to a missed goal's −1 at steps that move the achieved goal, so that the agent seeks contact."""
    motion_bonus_rows: Count | None = Field(default=None, le=10**10)
    """The bonus fades to nothing over this many collected rows. By default it stays."""
    partial_credit: Share = 0.0
    """Added to a missed goal's −1 instead, at steps where the `moved_dims` alone are met."""
    moved_dims: tuple[Index, ...] | None = None
    """The goal dimensions that the settings above look at, such as a block's. By default all that are unmasked."""
    progress_bonus: NonNegative = 0.0
    """Added to a missed goal's reward for each tolerance that the step came closer, and taken off if it went away."""
    tilt_cost: NonNegative = 0.0
    """With a `body_frame`: a miss costs this much more with the body on its side, and twice that on its back."""
    absorbing_goal: bool = False
    """Meeting the goal ends a row's return, even where the episode goes on. Not for a body that has to brake."""
    subgoal_penalty: Positive | None = None
    """Parents: what a tested subgoal costs if the child misses it. By default the value bound."""
    count_steps: bool = False
    """Parents: a subgoal costs as long as it took, so that the quickest way wins, and not the fewest subgoals."""
    terms: tuple[NamedTerm, ...] = ()
    """Further terms of the reward: `distance`, which replaces it by HIRO's dense one, or your own subclasses
    of `RewardTerm`."""

    @model_validator(mode="after")
    def _credit_is_partial(self) -> Self:
        if self.partial_credit and self.moved_dims is None:
            raise ValueError("partial_credit needs moved_dims, the part of the goal that earns it.")
        return self

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if self.full_goal_share + self.other_mask_share > 1:
            raise ValueError("full_goal_share and other_mask_share may add up to 1 at most.")
        return self

    def watched(self, mask: Array) -> Array:
        """The `moved_dims` that each row's mask leaves."""
        return mask if self.moved_dims is None else mask & np.isin(np.arange(mask.shape[1]), self.moved_dims)
