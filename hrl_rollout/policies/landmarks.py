"""A parent that needs no network: it leads its child along shortest paths between visited places."""

from collections.abc import Sequence

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.environment import Ending
from hrl_rollout.core.episode import Episode
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.policy import Decision, Policy, Situation
from hrl_rollout.core.settings import Count, Index, NonNegative, Positive
from hrl_rollout.core.types import Array, State

_NO_EDGE = (-1, -1)


class LandmarkPolicy(Policy):
    class Options(Policy.Options):
        spacing: Positive = 1.0
        """The distance between landmarks, in goal tolerances."""
        lookahead: Positive = 2.5
        """How far along the path the subgoal lies, in spacings."""
        roam: Positive = 3.0
        """How far from a rarely visited landmark exploring subgoals lie, in spacings."""
        roam_steps: Index = 4
        """Exploring subgoals given there before the next such landmark is chosen."""
        failure_cost: NonNegative = 4.0
        """An edge on which the child always fails costs this many lengths more."""
        max_landmarks: Count = 20_000
        """No landmarks are added beyond this number."""

    def setup(self, rng: np.random.Generator) -> None:
        from hrl_rollout.policies.graph import (
            LandmarkGraph,
        )  # SciPy is slow to load, and configs are checked first

        space, options = self.goal_space, self.options
        if self.child_policy is None or self.child_policy.goal_space.dims != space.dims:
            raise UserError("The landmarks policy needs a level below it whose goals have its own dimensions.")
        spacing = options.spacing * space.tolerance
        self.graph = LandmarkGraph(space.size, spacing, options.max_landmarks, options.failure_cost)

    def act(self, situation: Situation) -> Decision:
        graph = self.graph
        _, here = graph.nearest(situation.achieved)
        gaps, there = graph.nearest(situation.goal)
        subgoals, edges = situation.goal.copy(), np.full((len(here), 2), -1)
        for row, episode in enumerate(situation.episodes):
            position = situation.achieved[row]
            if situation.explore[row] and gaps[row] > graph.spacing:
                subgoals[row], edges[row] = self._explore(episode, position, here[row])
            elif len(graph.nodes):
                subgoals[row], edges[row] = self._toward(position, here[row], there[row], situation.goal[row])
        return Decision(subgoals, extras={"edge": edges})

    def observe(self, batches: Sequence[Batch]) -> None:
        own, lowest, project = batches[0], batches[-1], self.goal_space.project
        self.graph.add_moves(project(lowest["obs"]), project(lowest["new_obs"]))
        failed = own["child_ending"] == Ending.EXHAUSTED
        decided = failed | own["child_reached"]
        self.graph.add_tries(own["edge"][decided], failed[decided])

    def metrics(self) -> dict[str, float]:
        return {"landmarks": len(self.graph.nodes)}

    def get_state(self) -> State:
        return self.graph.get_state()

    def set_state(self, state: State) -> None:
        self.graph.set_state(state)

    def _toward(self, position: Array, here: int, there: int, goal: Array) -> tuple[Array, tuple[int, int]]:
        """The subgoal on the way to `goal`, whose nearest node is `there`, and the first edge of that way."""
        graph = self.graph
        hops = graph.next_hops(int(there))
        edge = (here, hops[here]) if hops[here] >= 0 else _NO_EDGE
        node, place, budget = here, position, self.options.lookahead * graph.spacing
        while hops[node] >= 0:
            node = hops[node]
            budget -= np.linalg.norm(graph.nodes[node] - place)
            place = graph.nodes[node]
            if budget < 0 and node != there:
                return place, edge
        return goal, edge

    def _explore(self, episode: Episode, position: Array, here: int) -> tuple[Array, tuple[int, int]]:
        """Head for a rarely visited landmark, roam around it for a while, then choose another."""
        graph, plan, rng = self.graph, episode.user_data, episode.rng
        reach = self.options.roam * graph.spacing
        centre = position
        if len(graph.nodes):
            if plan.get("roamed", np.inf) >= self.options.roam_steps:
                weights = 1 / (1.0 + graph.visits) ** 2
                plan.update(frontier=rng.choice(len(weights), p=weights / weights.sum()), roamed=0)
            centre = graph.nodes[plan["frontier"]]
            if not plan["roamed"]:
                subgoal, edge = self._toward(position, here, plan["frontier"], centre)
                if subgoal is not centre:
                    return subgoal, edge
            plan["roamed"] += 1
        return centre + rng.uniform(-reach, reach, len(centre)), _NO_EDGE
