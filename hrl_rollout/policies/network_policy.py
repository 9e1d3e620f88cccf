"""What the policies with neural networks share: inputs, their normaliser, and weights."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.policy import Policy, Situation
from hrl_rollout.core.settings import Count, Index, Positive
from hrl_rollout.core.types import Array, State
from hrl_rollout.policies.body_frame import BodyFrame
from hrl_rollout.policies.networks import Mlp
from hrl_rollout.policies.normaliser import Normaliser


class Inputs(NamedTuple):
    """What networks see of a state and a goal, each of shape (..., width) and scaled to about ±1."""

    state: Any
    """The observation and the achieved goal, with nothing of the goal."""
    goal: Any
    """The goal alone."""
    joint: Any
    """The policy's features of both, such as the offset between them."""


class NetworkPolicy(Policy):
    """The inputs are [observation, goal, goal − achieved], standardised."""

    class Options(Policy.Options):
        hidden: tuple[Count, ...] = Field(default=(64, 64), max_length=64)
        """Layer widths."""
        layer_norm: bool = False
        """Normalise each hidden layer."""
        observation_range: tuple[Index, Index] | None = None
        """The networks see only these observations, from the first up to but not including the second."""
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

    def setup(self, rng: np.random.Generator) -> None:
        task = self.task
        self._observed = slice(*(self.options.observation_range or (0, task.observation_size)))
        if not self._observed.start <= self._observed.stop <= task.observation_size:
            raise UserError(f"observation_range must lie within the {task.observation_size} observations.")
        if self.options.body_frame:
            self.options.body_frame.check(task.observation_size, self.goal_space.size)
        blank = np.zeros((1, task.state_size + self.goal_space.size + self.timed), np.float32)
        self.input_size = self.features(*np.split(blank, [task.state_size], axis=1)).shape[1]
        # The usual floor of 0.01 would erase a task that is measured in tiny units.
        self.normaliser = Normaliser(self.input_size, np.clip(self.goal_space.tolerance / 5, 1e-8, 0.01))
        low, high = np.array([self.goal_space.low, self.goal_space.high], np.float32)
        self._centre, self._radius = (high + low) / 2, np.maximum((high - low) / 2, self.goal_space.tolerance + 1e-8)
        self.networks: dict[str, Mlp] = {}
        self.trained: list[str] = []  # `weights` may hold more, from the learner of a run that it started from
        self.weights: dict[str, Array] = {}
        self.targets: dict[str, Array] = {}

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
        """The inputs before standardising: (..., state) and (..., goal) to (..., input_size)."""
        options, space = self.options, self.goal_space
        achieved = space.project(state)
        offset = space.offset(achieved, goal)
        if options.max_offset:
            offset /= np.maximum(np.linalg.norm(offset, axis=-1, keepdims=True) / options.max_offset, 1)
        if options.body_frame:
            state, offset = options.body_frame.turn(state, offset)
        parts = [state[..., self._observed], offset]
        if options.close_up:
            parts.append(np.tanh(offset / options.close_up))
        if options.see_goal:
            parts.append(goal)
            if space.angles:
                parts += [np.sin(goal[..., space.angles]), np.cos(goal[..., space.angles])]
        if options.octaves:
            span = np.maximum(np.subtract(space.high, space.low, dtype=np.float32), 1e-8)
            phase = np.concatenate([achieved / span, goal / span], axis=-1) * np.float32(2 * np.pi)
            parts += [wave(phase * 2**octave) for octave in range(options.octaves) for wave in (np.sin, np.cos)]
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def inputs(self, state: Array, goal: Array, joint: Array | None = None) -> Inputs:
        joint = self.normaliser(self.features(state, goal)) if joint is None else joint
        places = self.goal_space.project(state), goal[..., : self.goal_space.size]
        achieved, goal = ((each - self._centre) / self._radius for each in places)
        observed = joint[..., : self._observed.stop - self._observed.start]
        return Inputs(np.concatenate([observed, achieved], -1), goal, joint)

    def acting_with(self, situation: Situation) -> tuple[dict[str, Array], Array]:
        """The weights to act with, and the standardised inputs."""
        weights = self.targets if situation.options.use_target_net else self.weights
        return weights, self.normaliser(self.features(situation.state, situation.goal))

    def get_state(self) -> State:
        return {"weights": self.weights, "targets": self.targets, "normaliser": self.normaliser.get_state()}

    def set_state(self, state: State) -> None:
        for name in self.weights.keys() & state["weights"].keys():
            if self.weights[name].shape != state["weights"][name].shape:
                raise UserError(f"The saved {name} has other sizes than this policy's. Use the same options.")
        self.weights.update(state["weights"])
        self.targets.update(state["targets"])
        self.normaliser.set_state(state["normaliser"])
