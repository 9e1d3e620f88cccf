"""What the policies with neural networks share: inputs, their normaliser, and weights."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_encoder import learning_encoder
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.settings import Count, Index, Positive
from hrl_rollout.core.types import Array, State
from hrl_rollout.policies.inputs.body_frame import BodyFrame
from hrl_rollout.policies.inputs.features import Feature, Gaps, Goal, NamedFeature, Observation, Octaves, Offset, Scene
from hrl_rollout.policies.inputs.normaliser import Normaliser
from hrl_rollout.policies.inputs.recent import Recent
from hrl_rollout.policies.inputs.senses import CODE_SIZE, Senses
from hrl_rollout.policies.networks import Mlp


class Inputs(NamedTuple):
    """What networks see of a state and a goal, each of shape (..., width) and scaled to about ±1."""

    state: Any
    """The observation, the achieved goal and any past, with nothing of the goal."""
    goal: Any
    """The goal alone."""
    joint: Any
    """The policy's features of both, such as the offset between them."""
    pictures: Any = ()
    """Those that a learner has yet to encode. Their code then ends `state` and `joint`."""


class NetworkPolicy(Policy):
    """The inputs are the columns of a list of features, standardised."""

    class Options(Policy.Options):
        hidden: tuple[Count, ...] = Field(default=(64, 64), max_length=64)
        """Layer widths."""
        layer_norm: bool = False
        """Normalise each hidden layer."""
        observation_range: tuple[Index, Index] | None = None
        """The networks see no pictures, and only these observations: from the first up to but not the second."""
        see_goal: bool = True
        """Whether they see the goal itself. They always see the offset to it."""
        max_offset: Positive | None = None
        """Shorten a longer offset to this length."""
        body_frame: BodyFrame | None = None
        """For a walker: turn the offset to the goal, and the observation, into the direction that it faces."""
        close_up: Positive | None = None
        """Add tanh(offset / close_up), which shows small offsets at full size. Try twice the goal's tolerance."""
        octaves: Index = Field(default=0, le=12)
        """Add sines and cosines of position and goal at this many frequencies, which helps among walls."""
        features: tuple[NamedFeature, ...] = ()
        """Further inputs: your own subclasses of `Feature`."""

    def setup(self, rng: np.random.Generator) -> None:
        self._observed = slice(*(self.options.observation_range or (0, self.task.vector_size)))
        recent = [Recent(self._observed, self.options.body_frame)] if self.task.history else []
        self._features = [*self.built_in_features(), *(named.build() for named in self.options.features), *recent]
        for feature in self._features:
            self._fit(feature)
        self._past_size = sum(each.columns(self._scene(*self.blank(1))).shape[1] for each in recent)
        self._feature_size = self.features(*self.blank(1)).shape[1]
        # The usual floor of 0.01 would erase a task that is measured in tiny units.
        least_std = np.clip(self.goal_space.tolerance / 5, 1e-8, 0.01)
        self.normaliser = Normaliser(self._feature_size, least_std)
        self.senses = Senses(self.task.layout, not self.options.observation_range, not self.child_policy, least_std)
        self.input_size = self._feature_size + CODE_SIZE * self.senses.sees
        low, high = np.array([self.goal_space.low, self.goal_space.high], np.float32)
        self._centre, self._radius = (high + low) / 2, np.maximum((high - low) / 2, self.goal_space.tolerance + 1e-8)
        self.networks: dict[str, Mlp] = {}
        self.trained: list[str] = []  # `weights` may hold more, from the learner of a run that it started from
        self.weights: dict[str, Array] = {}
        self.targets: dict[str, Array] = {}
        for name, network in self.senses.networks.items():
            self.add_network(name, network, rng)

    @property
    def observed(self) -> range:
        """The observations that it sees, with which its inputs begin."""
        return range(self._observed.start, self._observed.stop)

    def built_in_features(self) -> list[Feature]:
        """Stored weights depend on their order."""
        options = self.options
        return [
            Observation(self._observed, options.body_frame),
            Offset(options.max_offset, options.body_frame, options.close_up),
            *([Gaps()] if self.goal_space.origins else []),
            *([Goal()] if options.see_goal else []),
            *([Octaves(options.octaves)] if options.octaves else []),
        ]

    def blank(self, *rows: int) -> tuple[Array, Array]:
        """(state, goal) of the right shapes. They are not 0, by which a feature might divide."""
        widths = self.task.state_size, self.goal_space.size + self.timed
        return np.full((*rows, widths[0]), 0.5, np.float32), np.ones((*rows, widths[1]), np.float32)

    def mlp(self, inputs: int, outputs: int) -> Mlp:
        return Mlp((inputs, *self.options.hidden, outputs), self.options.layer_norm)

    def add_network(self, name: str, network: Mlp, rng: np.random.Generator, output_scale: float = 1.0) -> None:
        """Register a network, with fresh weights unless it has some. A learner may add its own."""
        network.check_size("hidden")
        self.networks[name] = network
        self.add_weights(name, network.initial(rng, output_scale))

    def add_weights(self, name: str, initial: Array) -> None:
        self.trained.append(name)
        self.weights.setdefault(name, initial)
        self.targets.setdefault(name, self.weights[name])

    def features(self, state: Array, goal: Array) -> Array:
        """The inputs before standardising: (..., state) and (..., goal) to (..., width), without pictures."""
        scene = self._scene(state, goal)
        return np.concatenate([feature.columns(scene) for feature in self._features], axis=-1, dtype=np.float32)

    def network(self, weights: dict[str, Array], name: str, *inputs: Array) -> Any:
        """A network's output, for its inputs side by side."""
        return self.networks[name](weights[name], np.concatenate(inputs, -1))

    def joint(self, weights: dict[str, Array], state: Array, goal: Array) -> Array:
        """(..., input_size): the standardised features, and the code of the pictures."""
        x = self.normaliser(self.features(state, goal))
        if not self.senses.sees:
            return x
        return np.concatenate([x, self.network(weights, "encoder", self.senses.pictures(state))], -1)

    def estimated(self, state: Array) -> Array:
        """By the target networks, whose averaging makes the estimate steadier."""
        return self.senses.estimated(partial(self.network, self.targets), state)

    def inputs(self, state: Array, goal: Array, joint: Array | None = None) -> Inputs:
        """Without `joint`, any pictures are left for a learner to encode."""
        pictures = self.senses.pictures(state) if joint is None and self.senses.sees else ()
        joint = self.normaliser(self.features(state, goal)) if joint is None else joint
        places = self.goal_space.project(state), goal[..., : self.goal_space.size]
        achieved, goal = ((each - self._centre) / self._radius for each in places)
        observed = joint[..., : self._observed.stop - self._observed.start]
        past_and_code = joint[..., self._feature_size - self._past_size :]
        return Inputs(np.concatenate([observed, achieved, past_and_code], -1), goal, joint, pictures)

    def get_state(self) -> State:
        scales = {"normaliser": self.normaliser.get_state(), **self.senses.get_state()}
        space = {"goal_encoder": encoder.get_state()} if (encoder := learning_encoder(self.goal_space)) else {}
        return {"weights": self.weights, "targets": self.targets, **scales, **space}

    def set_state(self, state: State) -> None:
        for name in self.weights.keys() & state["weights"].keys():
            if self.weights[name].shape != state["weights"][name].shape:
                raise UserError(f"The saved {name} has other sizes than this policy's. Use the same options.")
        self.weights.update(state["weights"])
        self.targets.update(state["targets"])
        self.normaliser.set_state(state["normaliser"])
        self.senses.set_state(state)
        if encoder := learning_encoder(self.goal_space):
            encoder.set_state(state["goal_encoder"])

    def _scene(self, state: Array, goal: Array) -> Scene:
        space, countdown = self.goal_space, None
        if self.timed:
            goal, countdown = goal[..., :-1], goal[..., -1:]
        achieved = space.project(state)
        return Scene(state, achieved, goal, space.offset(achieved, goal), countdown)

    def _fit(self, feature: Feature) -> None:
        """Set it up, and try it on rows as acting has them, and as learning does."""
        feature.task, feature.goal_space = self.task, self.goal_space
        feature.setup()
        one, many = self._scene(*self.blank(1)), self._scene(*self.blank(2, 3))
        for part in (one.state, one.achieved, one.goal, one.offset):
            part.flags.writeable = False
        acting, learning = np.shape(feature.columns(one)), np.shape(feature.columns(many))
        if acting[:-1] != (1,) or learning != (2, 3, acting[-1]):
            raise UserError(
                f"{type(feature).__name__}.columns must return the shape (..., width), and gave {acting} for (1,) rows "
                f"and {learning} for (2, 3). Index as in `scene.state[..., 0:1]`."
            )
