"""A tanh actor with its critic, for primitive actions or subgoals alike."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.policy import Decision, Situation
from hrl_rollout.core.runtime.imports import find_class
from hrl_rollout.core.settings import Positive
from hrl_rollout.core.types import Array
from hrl_rollout.policies.network_policy import Inputs, NetworkPolicy
from hrl_rollout.policies.networks import Mlp, front_end

LOG_STD_RANGE = (-5.0, 2.0)
CRITICS = {"mlp": f"{__name__}:Critic"}


class Critic:
    """Q(state, action, goal). As it stands, one MLP over them all. The policy holds the weights of each copy."""

    def layers(self, sizes: Inputs, actions: int, hidden: tuple[int, ...]) -> dict[str, tuple[int, ...]]:
        """Each of its networks' widths, from input to output. `sizes` holds the widths of the inputs."""
        return {"": (sizes.joint + actions, *hidden, 1)}

    def value(self, network: Callable[..., Any], seen: Inputs, action: Any) -> Any:
        """Of shape (batch,). `network(name, *inputs)` runs one: on tensors to learn, and on arrays to act."""
        return network("", seen.joint, action)[:, 0]


class ActorCriticPolicy(NetworkPolicy):
    usual_learner = "ddpg"

    class Options(NetworkPolicy.Options):
        subgoal_reach: tuple[Positive, ...] | None = None
        """Parents: give subgoals relative to the current state, at most this far off in each dimension."""
        front_end: Literal["linear", "gate"] | None = None
        """A learned layer over the inputs that actor and critic share."""
        stochastic: bool = False
        """The actor also gives a spread, and samples from it when exploring. SAC turns this on."""
        critic: str | None = "mlp"
        """`mlp`, your own `module:Class`, or null under a learner that trains none."""

    def setup(self, rng: np.random.Generator) -> None:
        if self.action_space.choices:
            raise UserError(
                "The actor-critic policy needs continuous actions, and these are discrete. "
                "Use policy q-network with learner dqn, as the preset bit-flip does."
            )
        super().setup(rng)
        inputs, actions, reach = self.input_size, self.action_space.size, self.options.subgoal_reach
        if reach and (self.child_policy is None or len(reach) != self.child_policy.goal_space.plain.size):
            raise UserError("subgoal_reach is for a parent, and needs one value per dimension of its subgoals.")
        self.add_network("actor", self.mlp(inputs, actions * (1 + self.options.stochastic)), rng, 0.1)
        self.critics: list[str] = []
        if self.options.critic:
            self._critic: Critic = find_class(self.options.critic, Critic, CRITICS)()
            self.add_critics(1, rng)
        if self.options.front_end:
            self.add_network("front", Mlp((inputs, inputs)), rng, 0.0)

    def add_critics(self, count: int, rng: np.random.Generator) -> None:
        """Make the critics up to `count`. The networks of each are named `critic/part`."""
        seen = self.inputs(*self.blank(1), self.joint(self.weights, *self.blank(1)))
        sizes = Inputs(seen.state.shape[1], seen.goal.shape[1], seen.joint.shape[1])
        for index in range(len(self.critics), count):
            self.critics.append(name := ("critic", "twin")[index] if index < 2 else f"critic_{index}")
            for part, widths in self._critic.layers(sizes, self.action_space.size, self.options.hidden).items():
                self.add_network(f"{name}/{part}".rstrip("/"), Mlp(widths, self.options.layer_norm), rng, 0.1)

    def critic_value(self, critic: str, network: Callable[..., Any], seen: Inputs, action: Any) -> Any:
        """One critic's value. `network(name, *inputs)` runs one of this policy's, in NumPy or in TensorFlow."""
        return self._critic.value(lambda part, *inputs: network(f"{critic}/{part}".rstrip("/"), *inputs), seen, action)

    def act(self, situation: Situation) -> Decision:
        weights = self.targets if situation.options.use_target_net else self.weights
        x, output = self._forward(weights, situation.state, situation.goal)
        size, q = self.action_space.size, None
        if self.options.stochastic and not self.frozen and (exploring := situation.exploring):
            spread = np.exp(output[:, size:].clip(*LOG_STD_RANGE))
            for row in exploring:
                output[row, :size] += spread[row] * situation.episodes[row].rng.standard_normal(size)
        unit = np.tanh(output[:, :size])
        if situation.options.compute_Q and self.critics:
            q = self._value("critic", weights, self.inputs(situation.state, situation.goal, x), unit)
        return Decision(self.from_unit(self.exploration.perturb(unit, situation), situation.state), q)

    def values(self, states: Array, goals: Array, critics: int) -> Array:
        """(critics, rows): what each of the first so many expects of the actor's action."""
        x, output = self._forward(self.weights, states, goals)
        seen, unit = self.inputs(states, goals, x), np.tanh(output[:, : self.action_space.size])
        return np.array([self._value(name, self.weights, seen, unit) for name in self.critics[:critics]])

    def from_unit(self, unit: Array, state: Array) -> Array:
        """The action or subgoal that an output in [−1, 1] stands for."""
        actions = self.action_space.from_unit(unit)
        if self.child_policy and (reach := self.options.subgoal_reach):  # a countdown may follow the subgoal
            actions[..., : len(reach)] = (
                self.child_policy.goal_space.plain.project(state) + unit[..., : len(reach)] * reach
            )
        return actions

    def to_unit(self, actions: Array, state: Array) -> Array:
        unit = self.action_space.to_unit(actions)
        if self.child_policy and (reach := self.options.subgoal_reach):
            space = self.child_policy.goal_space.plain
            offset = space.offset(space.project(state), actions[..., : space.size])
            unit[..., : space.size] = (offset / reach).clip(-1, 1)
        return unit

    def _forward(self, weights: dict[str, Array], state: Array, goal: Array) -> tuple[Array, Array]:
        """The inputs that actor and critic share, and the actor's output."""
        x = self.joint(weights, state, goal)
        if kind := self.options.front_end:
            x = front_end(kind, x, self.networks["front"](weights["front"], x))
        return x, self.networks["actor"](weights["actor"], x)

    def _value(self, critic: str, weights: dict[str, Array], seen: Inputs, unit: Array) -> Array:
        return np.asarray(self.critic_value(critic, partial(self.network, weights), seen, unit))
