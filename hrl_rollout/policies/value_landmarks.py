"""Landmarks whose distances are the child's own values (TTGS; Opryshko et al., arXiv:2510.07257)."""

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.settings import Positive
from hrl_rollout.core.types import Array, State
from hrl_rollout.policies.landmarks import LandmarkPolicy

_CANDIDATES = 6  # of the nearest landmarks in a straight line, a point belongs to one
_LOOKED_AT = 16  # landmarks of a route, of which one is the subgoal


class ValueLandmarkPolicy(LandmarkPolicy):
    """For thin walls, and for goals that are not positions, where what is near may be out of reach."""

    class Options(LandmarkPolicy.Options):
        lookahead: Positive = 2.5
        """The subgoal is the route's furthest landmark within this many child steps. Longer edges cost far more."""

    def setup(self, rng: np.random.Generator) -> None:
        super().setup(rng)
        self._states = np.zeros((0, self.task.state_size), np.float32)  # one for each landmark

    def steps(self, states: Array, goals: Array) -> Array:
        """How many the child expects to take: (..., state) and (..., goal), which are broadcast, to (...)."""
        child = self.child
        if (values := child.greedy(states, goals, compute_Q=True).q) is None:
            raise UserError("The value-landmarks policy needs a child with a critic, as under ddpg, sac or dqn.")
        return steps_from_values(values, child.gamma or 1 - 1 / (child.horizon or 1))

    def observe_dataset(self, steps: Batch) -> None:
        raise UserError(
            "value-landmarks cannot learn from a dataset, whose graph is built before any value. Use landmarks."
        )

    def get_state(self) -> State:
        return super().get_state() | {"states": self._states}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._states = state["states"]

    def _add_moves(self, steps: Batch) -> None:
        graph, states = self.graph, np.concatenate([steps["new_obs"], steps["obs"]])
        self._states = np.concatenate([self._states, states[graph.cover(self.goal_space.project(states))]])
        targets, sources = np.split(self._landmarks_of(states), 2)
        graph.connect(sources, targets)
        if len(graph.edges):
            lengths = self.steps(self._states[graph.edges[:, 0]], graph.nodes[graph.edges[:, 1]])
            graph.measure(lengths * np.maximum(lengths / self.options.lookahead, 1) ** 2)

    def _landmarks_of(self, states: Array) -> Array:
        gaps, near = self._candidates(self.goal_space.project(states))
        return _least(near, gaps + self.steps(states[:, None], self.graph.nodes[near]))

    def _landmarks_to(self, goals: Array) -> Array:
        gaps, near = self._candidates(goals)
        return _least(near, gaps + self.steps(self._states[near], goals[:, None]))

    def _candidates(self, points: Array) -> tuple[Array, Array]:
        """The gaps are in spacings, and decide between landmarks that the child finds equally near."""
        gaps, near = self.graph.nearest(points, _CANDIDATES)
        return gaps / self.graph.spacing, np.minimum(near, len(self.graph.nodes) - 1)

    def _pick(self, state: Array, route: list[int], goal: Array) -> int | None:
        places = np.vstack([self.graph.nodes[route], goal])[:_LOOKED_AT]
        within = np.flatnonzero(self.steps(state, places) <= self.options.lookahead)
        for node in route[within.max(initial=0) :]:
            if not self.child.goal_space.plain.met(self.goal_space.project(state), self.graph.nodes[node]):
                return node
        return None


def steps_from_values(values: Array, gamma: float) -> Array:
    """Each step costs 1, discounted, but for the one that arrives."""
    if not 0 < gamma < 1:
        return np.asarray(1 - np.minimum(values, 0))
    return np.asarray(1 + np.log((1 + (1 - gamma) * values).clip(1e-3, 1)) / np.log(gamma))


def _least(nodes: Array, costs: Array) -> Array:
    return np.asarray(nodes[np.arange(len(nodes)), costs.argmin(1)])
