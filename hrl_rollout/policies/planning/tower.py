"""The predicates and subgoals of the tower task. Lengths are in metres."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.types import Array
from hrl_rollout.policies.planning.domain import Atom, Domain

# The task's own measures, repeated because its modules load MuJoCo.
BLOCK_SIZE = 0.05
RESTING_HEIGHT = 0.425
SPACING = 0.1

GRASP = np.array([0.0, 0.0, 0.02])  # from a block's centre to the gripper at it
# In tolerances. Wider than the subgoal's, so that a block that shifts in the fingers still counts as held.
GRASP_RADIUS = 1.5
_STOREY = np.array([0.0, 0.0, BLOCK_SIZE])
_SPARE_PLACES = np.array([(x, y, RESTING_HEIGHT) for x in np.linspace(1.19, 1.43, 7) for y in np.linspace(0.5, 1, 13)])


class TowerDomain(Domain):
    """A subgoal moves the gripper and at most one block. Placed blocks keep their targets, others their places."""

    pddl = Path(__file__).with_name("tower.pddl")

    def setup(self) -> None:
        task, (count, rest) = self.task, divmod(self.task.observation_size - 10, 15)
        if rest or count < 1 or self.goal_space.size not in (3 * count, 3 * count + 3):
            raise UserError(
                "The tower domain is for the TowerBuild tasks, with every block in the planner's goal. "
                "For another task, write a Domain and name it in the level's options.domain."
            )
        self._names = [f"block{index}" for index in range(count)]
        self._parks = self.goal_space.size > 3 * count
        self._tolerance = self.goal_space.tolerance
        # The gripper's and the blocks' positions open the observation, and close the state as its achieved goal.
        self._size = 3 * count + 3
        self._achieved = slice(task.observation_size, task.sensed_size)
        self._in_achieved = slice(self._size - task.goal_space.size, None)

    def objects(self) -> dict[str, str]:
        return dict.fromkeys(self._names, "block")

    def facts(self, state: Array, goal: Array) -> Iterator[Atom]:
        names, positions, targets = self._names, self._positions(state), self._targets(goal)
        gripper, blocks = positions[0], positions[1:]
        placed = self._near(blocks, targets)
        on = self._near(blocks[:, None], blocks + _STOREY)
        overlap = np.abs(blocks[:, None] - targets) < BLOCK_SIZE * np.array([0.9, 0.9, 0.5])
        tables = {
            "placed": placed,
            "on": on,
            "in-the-way": overlap.all(-1) & ~placed[:, None] & ~placed & ~np.eye(len(names), dtype=bool),
            "fallen": blocks[:, 2] < RESTING_HEIGHT - BLOCK_SIZE,
            "belongs-on": self._near(targets[:, None], targets + _STOREY),
        }
        for predicate, table in tables.items():
            yield from ((predicate, *(names[i] for i in indices)) for indices in np.argwhere(table).tolist())
        if (held := self._held(positions)) is not None:
            yield "gripper-at", names[held]
            if blocks[held, 2] > RESTING_HEIGHT + self._tolerance and not (placed[held] or on[held].any()):
                yield "aloft", names[held]
        if self._parks and self._near(gripper, goal[:3]):
            yield ("parked",)

    def wanted(self, goal: Array) -> Iterator[Atom]:
        # Not `on`: two blocks can both be at their targets, and yet too far apart for it.
        yield from (("placed", name) for name in self._names)
        if self._parks:
            yield ("parked",)

    def subgoal(self, action: Atom, state: Array, goal: Array) -> Array:
        if action[0] == "park":
            return self.final_subgoal(state, goal)
        index, targets = self._names.index(action[1]), self._targets(goal)
        # As the child sees them: a block that has left the table is clipped to the goal's bounds.
        positions = state[: self._size].copy()
        positions[self._in_achieved] = state[self._achieved]
        blocks = positions[3:].reshape(-1, 3)
        # Were a placed block's subgoal where it lies, each attempt could nudge it a tolerance further.
        wanted = np.where(self._near(blocks, targets)[:, None], targets, blocks)
        if action[0] == "reach":
            return self._as_subgoal(state, blocks[index] + GRASP, wanted)
        wanted[index] = _spare_place(index, blocks, targets) if action[0] == "set-aside" else targets[index]
        return self._as_subgoal(state, wanted[index] + GRASP, wanted)

    def final_subgoal(self, state: Array, goal: Array) -> Array:
        targets = self._targets(goal)
        if self._parks:
            return self._as_subgoal(state, goal[:3], targets)
        # A subgoal that followed the gripper about would let it drift off with the last block.
        held = self._held(self._positions(state))
        return self._as_subgoal(state, state[:3] if held is None else targets[held] + GRASP, targets)

    def _positions(self, state: Array) -> Array:
        """(1 + blocks, 3), the gripper's first."""
        return state[: self._size].reshape(-1, 3)

    def _targets(self, goal: Array) -> Array:
        return goal.reshape(-1, 3)[-len(self._names) :]

    def _near(self, a: Array, b: Array) -> Array:
        return np.asarray(np.square(a - b).sum(-1) < self._tolerance**2)

    def _held(self, positions: Array) -> int | None:
        """The block that the gripper is at."""
        distances = np.linalg.norm(positions[1:] + GRASP - positions[0], axis=1)
        return int(distances.argmin()) if distances.min() < GRASP_RADIUS * self._tolerance else None

    def _as_subgoal(self, state: Array, gripper: Array, blocks: Array) -> Array:
        """Write the positions into the state, from which the child's goal space takes what it has."""
        positions, wanted = np.append(gripper, blocks), state.copy()
        wanted[: self._size], wanted[self._achieved] = positions, positions[self._in_achieved]
        return self.subgoal_space.project(wanted)


def _spare_place(index: int, blocks: Array, targets: Array) -> Array:
    """The nearest place on the table that is clear of every block and target, or else the clearest."""
    taken = np.concatenate([np.delete(blocks, index, axis=0), targets])
    clearance = np.linalg.norm(_SPARE_PLACES[:, None, :2] - taken[:, :2], axis=-1).min(1)
    distance = np.linalg.norm(_SPARE_PLACES - blocks[index], axis=1)
    return np.asarray(_SPARE_PLACES[np.lexsort((distance, -np.minimum(clearance, SPACING)))[0]])
