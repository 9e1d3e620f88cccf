"""A parent that needs no network: it leads its child along shortest paths between visited places."""

from collections.abc import Mapping, Sequence

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.environment import Ending, cost_columns
from hrl_rollout.core.episode import Episode
from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.policy import Decision, Policy, Situation
from hrl_rollout.core.settings import Count, Index, NonNegative, Positive
from hrl_rollout.core.types import Array, State

_NO_EDGE = (-1, -1)
_STALLED = 0.75  # spacings moved in an attempt
_MOST_DOUBLINGS = 12  # some offsets are met at any length, such as none at all


class LandmarkPolicy(Policy):
    sets_countdowns = False

    class Options(Policy.Options):
        spacing: Positive = 1.0
        """The distance between landmarks, in goal tolerances."""
        lookahead: Positive = 2.5
        """The subgoal is the first landmark of the route that is this many spacings from the child."""
        roam: Positive = 3.0
        """How far from a rarely visited landmark exploring subgoals lie, in spacings."""
        roam_steps: Index = 4
        """Exploring subgoals in a row that find no new ground before the next such landmark is chosen."""
        failure_cost: NonNegative = 4.0
        """An edge costs this many lengths more for each failure that the child can expect before it gets across."""
        max_landmarks: Count = 20_000
        """No landmarks are added beyond this number."""

    def setup(self, rng: np.random.Generator) -> None:
        from hrl_rollout.policies.graph import LandmarkGraph  # SciPy is slow to load, and configs are checked first

        if self.child_policy is None or self.child_policy.goal_space.plain.dims != self.goal_space.dims:
            raise UserError("The landmarks policy needs a level below it whose goals have its own dimensions.")
        self.child, options = self.child_policy, self.options
        self.places, self._child_meets = self._places(self.goal_space), self._places(self.child.goal_space.plain).met
        spacing = options.spacing * self.places.tolerance
        self.stalled_within = _STALLED * spacing
        self.graph = LandmarkGraph(self.places.size, spacing, options.max_landmarks, options.failure_cost)

    def act(self, situation: Situation) -> Decision:
        # Where arriving ends the episode, a goal that only looks met is not: the task's own test is stricter.
        must_stay = not (self.task.success == "arrival" and self.ends_on_arrival)
        staying = self.goal_space.met(situation.achieved, situation.goal) & must_stay
        subgoals, edges = self._lead(situation, staying)
        return Decision(subgoals, extras={"edge": edges})

    def observe(self, batches: Sequence[Batch]) -> None:
        self._take_in(batches[-1])
        own, project = batches[0], self.places.project
        aims = own.get("waypoint", own["actions"])
        before, after = (np.linalg.norm(aims - project(own[end]), axis=1) for end in ("obs", "new_obs"))
        # A child that ran out of time while getting on has not failed at the first edge.
        failed = (own["child_ending"] == Ending.EXHAUSTED) & (before - after < self.graph.spacing)
        failed |= own["terminateds"] & ~own["success"]
        # Once for each episode, or a walker on its back would condemn the edge where it lies.
        tries = np.unique(np.column_stack([own["eps_id"], own["edge"], failed])[failed | own["child_reached"]], axis=0)
        self.graph.add_tries(tries[:, 1:3], tries[:, 3])

    def observe_dataset(self, steps: Batch) -> None:
        self._take_in(steps)

    def reprice(self, prices: Mapping[str, float]) -> None:
        self.graph.reprice(prices)

    def metrics(self) -> dict[str, float]:
        return {"landmarks": len(self.graph.nodes)}

    def get_state(self) -> State:
        return self.graph.get_state()

    def set_state(self, state: State) -> None:
        self.graph.set_state(state)

    def _places(self, space: GoalSpace) -> GoalSpace:
        """What the graph is of, given the space of a goal."""
        return space

    def _lead(self, situation: Situation, staying: Array) -> tuple[Array, Array]:
        """Each row's next place, and the first edge of its way. `achieved` and `goal` are places too."""
        graph = self.graph
        gaps, there = graph.nearest(situation.goal)
        nearest = there  # neither is read while the graph is empty
        if len(graph.nodes):
            nearest, there = self._landmarks_of(situation.state), self._landmarks_to(situation.goal)
        subgoals, edges = situation.goal.copy(), np.full((len(nearest), 2), -1)
        for row, episode in enumerate(situation.episodes):
            state, position, goal = situation.state[row], situation.achieved[row], situation.goal[row]
            here = self._setting_out(episode, position, nearest[row])
            if situation.explore[row] and (gaps[row] > graph.spacing or self._seeks_a_way(episode, here, there[row])):
                subgoals[row], edges[row] = self._explore(episode, state, here, goal)
            elif staying[row]:
                continue
            elif len(graph.nodes):
                subgoals[row], edges[row] = self._toward(episode, state, here, there[row], goal)
                subgoals[row] = self._around_obstacles(episode, position, subgoals[row])
            subgoals[row] = self._unmet(position, subgoals[row])
        return subgoals, edges

    def _start_afresh(self, episode: Episode) -> None:
        """Forget the way so far, as the episode now heads for something else."""
        for key in ("landmark", "stood", "frontier", "roamed"):
            episode.user_data.pop(key, None)

    def _take_in(self, steps: Batch) -> None:
        self._add_moves(steps)
        for kind, costs in cost_columns(steps).items():
            self.graph.add_costs(self.places.project(steps["new_obs"]), kind, costs / self.task.action_repeat)
        if len(self.graph.nodes) >= self.graph.max_nodes:
            warn(
                f"The graph has all of its {self.graph.max_nodes:,} landmarks, so no route leads to new ground. Raise "
                "the option max_landmarks or spacing."
            )

    def _seeks_a_way(self, episode: Episode, here: int, there: int) -> bool:
        """Where none is known; and in half of the episodes whose way is dear, since there may be a cheaper one."""
        plan = episode.user_data
        if not self.graph.joins(here, there):
            return True
        if "thrifty" not in plan and self.graph.is_dear(here, there):
            plan["thrifty"] = episode.rng.random() < 0.5
        return bool(plan.get("thrifty"))

    def _add_moves(self, steps: Batch) -> None:
        self.graph.add_moves(self.places.project(steps["obs"]), self.places.project(steps["new_obs"]))

    def _landmarks_of(self, states: Array) -> Array:
        """Where a route from each state starts."""
        return self.graph.nearest(self.places.project(states))[1]

    def _landmarks_to(self, goals: Array) -> Array:
        """Where a route to each goal ends."""
        return self.graph.nearest(goals)[1]

    def _pick(self, state: Array, route: list[int], goal: Array) -> int | None:
        """The landmark of the route to head for, or None for its end."""
        position = self.places.project(state)
        for node in route:
            place = self.graph.nodes[node]
            # In a straight line, since a route that goes round costly edges can be long and still end where it began.
            far = np.linalg.norm(place - position) > self.options.lookahead * self.graph.spacing
            if far and not self._child_meets(position, place):
                return node
        return None

    def _setting_out(self, episode: Episode, position: Array, nearest: int) -> int:
        """Where the route starts: at the landmark just given, if the child met it, so that each one met is progress.

        The nearest landmark may be a neighbour whose own route leads back the way the child came.
        """
        given: int | None = episode.user_data.pop("landmark", None)
        if given is None:
            return nearest
        subgoal = self.graph.nodes[given].astype(position.dtype)  # rounded as it was for the child
        return given if self._child_meets(position, subgoal) else nearest

    def _toward(
        self, episode: Episode, state: Array, here: int, there: int, goal: Array
    ) -> tuple[Array, tuple[int, int]]:
        """The subgoal on the way to `goal`, whose landmark is `there`, and the first edge of that way."""
        graph, route = self.graph, [int(here)]
        hops = graph.next_hops(int(there))
        while (node := int(hops[route[-1]])) >= 0 and (route[-1], node) not in graph.jumps:
            route.append(node)
        edge = (route[0], route[1]) if len(route) > 1 else _NO_EDGE
        if node >= 0:  # the child cannot aim beyond a jump, and an attempt that ends in one is no failure
            goal = graph.nodes[route[-1]]
        if (picked := self._pick(state, route[1:-1], goal)) is None:
            return goal, edge if node < 0 else _NO_EDGE
        episode.user_data["landmark"] = picked
        return graph.nodes[picked], edge

    def _around_obstacles(self, episode: Episode, position: Array, subgoal: Array) -> Array:
        """The subgoal; or, if the last attempt left the child where it was, one as far to some side of it.

        Routes hug corners more and more as the graph fills in, and a child that pushes against one would stay there.
        """
        plan = episode.user_data
        first, moved = "stood" not in plan, np.linalg.norm(position - plan.get("stood", position))
        plan.update(stood=position, longest=(longest := max(plan.get("longest", 0), moved)))
        if first or moved > min(self.stalled_within, longest / 2):  # one that is always slow has not stalled
            return subgoal
        plan["stalls"] = plan.get("stalls", 0) + 1
        side = np.cos(2.4 * plan["stalls"] * np.sqrt(1 + np.arange(len(position))))  # another each time, without noise
        return np.asarray(subgoal + np.linalg.norm(subgoal - position) * side / np.linalg.norm(side))

    def _unmet(self, position: Array, subgoal: Array) -> Array:
        """The subgoal; or, if the child meets that without moving, a point beyond it that makes the child move."""
        beyond = subgoal
        for _ in range(_MOST_DOUBLINGS):
            if not self._child_meets(position, beyond):
                return beyond
            beyond = 2 * beyond - position
        return subgoal

    def _explore(self, episode: Episode, state: Array, here: int, goal: Array) -> tuple[Array, tuple[int, int]]:
        """Head for a rarely visited landmark, and roam from there until no new ground turns up. Then choose another."""
        graph, plan, rng, position = self.graph, episode.user_data, episode.rng, self.places.project(state)
        reach = self.options.roam * graph.spacing
        if self._on_new_ground(episode, position):
            plan.update(frontier=None, centre=position, roamed=0)
        elif len(graph.nodes) and plan.get("roamed", np.inf) >= self.options.roam_steps:
            # Near ones cost little travel. Nearness to the goal may mislead, but then visits there soon outweigh it.
            from_here, from_goal = (reach + np.linalg.norm(graph.nodes - end, axis=1) for end in (position, goal))
            weights = ((1.0 + graph.visits) * from_here * from_goal) ** -2
            frontier = rng.choice(len(weights), p=weights / weights.sum())
            plan.update(frontier=frontier, centre=graph.nodes[frontier], roamed=0)
        centre = plan["centre"]
        if plan["frontier"] is not None and not plan["roamed"]:
            subgoal, edge = self._toward(episode, state, here, plan["frontier"], centre)
            if subgoal is not centre:
                return subgoal, edge
        plan["roamed"] += 1
        return centre + rng.uniform(-reach, reach, len(centre)), _NO_EDGE

    def _on_new_ground(self, episode: Episode, position: Array) -> bool:
        """Whether neither the graph nor this episode, which the graph has yet to learn from, has been here."""
        graph, found = self.graph, episode.user_data.setdefault("found", [])
        if graph.nearest(position)[0] <= graph.spacing:
            return False
        if found and np.linalg.norm(np.subtract(found, position), axis=1).min() <= graph.spacing:
            return False
        found.append(position)
        return True
