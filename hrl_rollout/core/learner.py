"""How a level learns: the `Learner` extension point and its records."""

from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.communicator import Alone, Communicator
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.settings import Count, NonNegative, Positive, Settings, Share
from hrl_rollout.core.types import Array, State

MAX_ROWS_PER_CALL = 2**25

Stats = dict[str, Any]
"""Numbers to log, and perhaps `td_error` with one value per row."""


Averaging = Literal["gradients", "weights"]
"""What ranks average: gradients at every update, or weights after every call."""


class LearnerOptions(Settings):
    """Subclass this to declare a learner's settings, which a config gives as `options`."""


class ValueOptions(LearnerOptions):
    eta: Share = 1.0
    """Weight of the task's reward against curiosity. Below 1, the level trains a forward model."""
    forward_hidden: tuple[Annotated[Count, Field(le=100_000)], ...] = Field(default=(128, 128, 128), max_length=64)
    """Layer widths of that forward model."""


class ActorCriticOptions(ValueOptions):
    critics: Count | None = Field(default=None, le=64)
    """DDPG, SAC: how many critics there are. Targets come from the lowest. By default 1, or 2 under SAC."""

    @model_validator(mode="before")
    @classmethod
    def _counted(cls, data: Any) -> Any:
        if isinstance(data, dict) and "twin_critic" in data.keys() - cls.model_fields.keys():
            raise ValueError("twin_critic is not a setting. Remove it, and for twin critics write `critics: 2`.")
        return data


class DdpgOptions(ActorCriticOptions):
    action_l2: NonNegative = 0.0
    """DDPG: weight of the mean squared action in the actor's loss."""
    preactivation_l2: NonNegative = 0.01
    """DDPG: the same before the tanh, which keeps it from saturating."""
    imitation: NonNegative = 0.0
    """DDPG: weight of the squared distance from actions that met their goal, if only in hindsight."""


def flat_keys(declared: Any) -> set[str]:
    """Those of a learner's options that may also stand directly under `learner`."""
    built_in = (ValueOptions, ActorCriticOptions, DdpgOptions)
    return {key for base in built_in if base in getattr(declared, "__mro__", ()) for key in base.model_fields}


class _Common(Settings):
    name: str = "ddpg"
    """`ddpg`, `sac`, `dqn`, another of the learners below, or your own `module:Class`."""
    batch_size: Count = Field(default=256, le=2**20)
    """Rows in one update, summed over ranks."""
    updates_per_step: NonNegative = Field(default=0.5, le=10_000)
    """Updates per simulator step."""
    updates_per_call: Count = Field(default=20, le=10_000)
    """Updates fused into one compiled call."""
    learning_rate: Positive = 1e-3
    """Adam's step size."""
    gamma: Share | None = None
    """The discount. By default 1 − 1/T for a level that takes at most T steps, or 0.99 without goals."""
    value_bound: Positive | None = None
    """Under sparse rewards, targets are clipped to [−bound, 0]. By default the horizon, or 1/(1 − gamma)."""
    tau: Share = 0.05
    """How far the target networks move after each update. 1 does without them."""
    options: dict[str, Any] = {}
    """The settings that the learner declares. Those of the built-in ones, below, may also stand directly under it."""


class LearnerSettings(DdpgOptions, _Common):
    def typed(self, declared: Any) -> tuple[Self, Any]:
        """These settings with every option written out once, and the options as `declared`, if a learner does so."""
        if declared is LearnerOptions or LearnerOptions not in getattr(declared, "__mro__", ()):
            return self, self.options
        flat = flat_keys(declared)
        stated = self.model_dump(include=flat, exclude_unset=True)
        options = declared.parse(stated | self.options, "options")
        for key, value in stated.items():
            if (other := getattr(options, key)) != value:
                raise UserError(f"{key} is {value} and options.{key} is {other}, but they are one setting. Keep one.")
        own = options.model_dump(mode="json", exclude=flat)
        return self.model_copy(update=options.model_dump(include=flat) | {"options": own}), options

    def scaled(self, factor: int) -> Self:
        """The same rows per step, in `factor` times fewer updates that each go further."""
        if factor == 1:
            return self
        if factor * self.batch_size * self.updates_per_call > MAX_ROWS_PER_CALL:
            raise UserError(f"distributed.batch_scale makes a call of over {MAX_ROWS_PER_CALL:,} rows. Lower it.")
        changes = {
            "batch_size": self.batch_size * factor,
            "updates_per_step": self.updates_per_step / factor,
            "learning_rate": self.learning_rate * factor**0.5,
            "tau": 1 - (1 - self.tau) ** factor,
        }
        return self.model_copy(update=changes)

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.batch_size * self.updates_per_call > MAX_ROWS_PER_CALL:
            raise ValueError(f"batch_size times updates_per_call may be at most {MAX_ROWS_PER_CALL:,}. Lower either.")
        return self


class LearnerContext(NamedTuple):
    """What a learner is told about its level, with defaults worked out."""

    gamma: float
    value_range: tuple[float, float] = (-np.inf, np.inf)
    communicator: Communicator = Alone()
    average: Averaging = "gradients"


class Transitions(NamedTuple):
    """Relabelled rows in raw units, each of shape (updates, batch, ...)."""

    state: Array
    goal: Array
    action: Array
    reward: Array
    discount: Array
    """gamma, or 0 at a terminal row."""
    next_state: Array
    next_goal: Array
    """Differs from `goal` only in masked dimensions."""
    met: Array = np.zeros((), bool)
    """Whether the row meets its goal."""
    cloning: Array = np.zeros((), np.float32)
    """`dataset.cloning` for a dataset's row, and 0 for any other."""
    offline: Array = np.zeros((), bool)
    """Whether the level has yet to collect a row of its own."""


class Learner:
    """Changes a policy's weights. Write `update` to learn from replay, or `observe` to learn on-policy."""

    Options: ClassVar[Any] = LearnerOptions
    heeds_only_options: ClassVar[bool] = False
    """True if it reads no built-in option, such as `action_l2`, beyond its own `Options`. The others get a warning."""
    policy_options: ClassVar[dict[str, Any]] = {}
    """What it needs of its policy's options. A config gets these values, where the policy has such options."""
    uses_replay: ClassVar[bool] = True
    honours_costs: ClassVar[bool] = True
    """False if it pays no heed to rewards. It is then refused under `budgets`, or a reward with costs."""
    trains_estimator: ClassVar[bool] = False
    """True if it trains its policy to estimate `env.privileged`, as the lowest level's learner must."""
    replay_columns: ClassVar[tuple[str, ...]] = ()
    """Recorded columns that replay is to keep beyond the usual ones, for `sample_replay`."""

    def __init__(
        self, policy: Policy, settings: LearnerSettings, context: LearnerContext, rng: np.random.Generator
    ) -> None:
        self.policy: Any = policy
        self.settings, self.options = settings.typed(self.Options)
        self.context = context
        self.setup(rng)

    def setup(self, rng: np.random.Generator) -> None:
        """Called once, to build networks and optimisers."""

    def observe(self, batch: Batch, rng: np.random.Generator) -> Stats:
        """Called with the whole episodes that all ranks have just collected."""
        return {}

    def sample_replay(self, replay: Any, updates: int, batch_size: int, rng: np.random.Generator) -> Any:
        """What `update` gets, drawn from a `ReplayView`."""
        return replay.sample(updates, batch_size, rng)

    def update(self, transitions: Transitions, rng: np.random.Generator) -> Stats:
        """Make one update per leading row of `transitions`, which hold this rank's share of each batch."""
        raise NotImplementedError

    def get_state(self) -> State:
        """What resuming needs beyond the policy's own state."""
        return {}

    def set_state(self, state: State) -> None:
        """The inverse of `get_state`."""
