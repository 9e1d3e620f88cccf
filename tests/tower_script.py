"""A scripted controller for the tower task, to test the task and planners without learning anything.

It keeps no state: each call reads the phase (approach, grasp, carry, release, leave) off the observation.
Lengths are in metres.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

OPEN, CLOSE = 1.0, -1.0
GRASP = np.array([0.0, 0.0, 0.015])  # from a block's centre to the gripper that holds it
FULL_MOVE = 0.04  # the offset at which the action saturates
ALIGNED = 0.006  # sideways error under which the gripper goes straight down
PLACED_XY = 0.024
# A planner with a tolerance of 0.025 may record a block as placed that far above where it comes to rest.
PLACED_Z = 0.035
CLEARANCE = 0.075  # of the gripper, or of the block it carries, over the centres of the blocks it passes
PATH_WIDTH = 0.095  # blocks nearer than this to the path are in the way


def scripted_action(observation: ArrayLike, subgoal: ArrayLike, n_objects: int) -> NDArray[np.float32]:
    """The next action towards `subgoal`, which is [gripper xyz, each block's xyz].

    Moves the lowest misplaced block first. Once none is misplaced, lets go and moves the gripper.
    """
    state = np.asarray(observation, dtype=np.float64)
    positions = state[: 3 + 3 * n_objects].reshape(-1, 3)
    targets = np.asarray(subgoal, dtype=np.float64).reshape(n_objects + 1, 3)
    opening = float(state[3 + 6 * n_objects : 5 + 6 * n_objects].sum())
    move, fingers = _decide(positions[0], positions[1:], opening, targets[0], targets[1:])
    # Sideways moves are scaled as one, so that the path is the straight line that was checked for obstacles.
    sideways = move[:2] / max(FULL_MOVE, np.abs(move[:2]).max())
    return np.array([*sideways, np.clip(move[2] / FULL_MOVE, -1.0, 1.0), fingers], dtype=np.float32)


def _decide(grip: Floats, blocks: Floats, opening: float, grip_target: Floats, targets: Floats) -> tuple[Floats, float]:
    """The wanted move of the gripper, and the finger command."""
    errors = targets - blocks
    misplaced = (_sideways(errors) > PLACED_XY) | (np.abs(errors[:, 2]) > PLACED_Z)
    todo = next((int(i) for i in np.argsort(targets[:, 2], kind="stable") if misplaced[i]), None)
    offsets = blocks + GRASP - grip
    between_fingers = np.flatnonzero((_sideways(offsets) < 0.02) & (np.abs(offsets[:, 2]) < 0.018))

    if len(between_fingers) and opening < 0.056:
        held = int(between_fingers[0])
        # Keep hold until the block is really there, and not merely near enough to count as placed.
        settling = not misplaced[held] and (errors[held, 2] < -0.005 or _sideways(errors[held]) > ALIGNED)
        if held == todo or settling:
            if opening > 0.0505:
                return np.zeros(3), CLOSE
            return _route(blocks[held], targets[held], np.delete(blocks, held, axis=0)), CLOSE
    if len(between_fingers) and opening < 0.07 and between_fingers[0] != todo:
        return np.zeros(3), OPEN
    if todo is None:
        return _route(grip, grip_target, blocks), OPEN
    if _sideways(offsets[todo]) < 2 * ALIGNED and abs(offsets[todo, 2]) < 0.008:
        return offsets[todo], CLOSE
    return _route(grip, blocks[todo] + GRASP, blocks), OPEN


def _route(start: Floats, end: Floats, obstacles: Floats) -> Floats:
    """The next move on the way up, across and down from `start` to `end`."""
    move = end - start
    distance = float(_sideways(move))
    if distance < ALIGNED:
        return move
    along = np.clip((obstacles - start)[:, :2] @ move[:2] / distance**2, 0.0, 1.0)
    in_the_way = _sideways(obstacles - start - along[:, None] * move) < PATH_WIDTH
    if distance < 2 * ALIGNED:  # drift on the way down is corrected without climbing again
        return np.array([move[0], move[1], 0.0])
    safe = max(obstacles[in_the_way, 2].max(initial=0.0) + CLEARANCE, min(end[2], start[2]))
    climb = max(safe, end[2] + min(distance, 0.04)) - start[2]
    if start[2] < safe - 0.02:
        return np.array([0.0, 0.0, climb])
    return np.array([move[0], move[1], climb])


def _sideways(offsets: Floats) -> Floats:
    return np.hypot(offsets[..., 0], offsets[..., 1])
