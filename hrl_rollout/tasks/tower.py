"""Block stacking with the Fetch arm (after Eppe, Nguyen and Wermter, arXiv:1905.09683)."""

import copy
from typing import Any

import mujoco
import numpy as np

from hrl_rollout.tasks import GRIPPER_GOALS, MAX_BLOCKS
from hrl_rollout.tasks.base import Flags, Floats, clip_action
from hrl_rollout.tasks.mujoco_task import MujocoTask
from hrl_rollout.tasks.tower_layout import ABOVE_TOWER, draw_blocks, draw_gripper_target
from hrl_rollout.tasks.tower_model import (
    BLOCK_SIZE,
    DT,
    GRIPPER_START,
    SUBSTEPS,
    TABLE_HEIGHT,
    TABLE_HIGH,
    TABLE_LOW,
    aim_hand,
    tower_model,
)

# Half a block. At Fetch's 0.05, a block lifted a hair off the table would pass for the second storey.
TOLERANCE = BLOCK_SIZE / 2
MOVE_SCALE = 0.05  # m by which a full action leads the hand

_SPACE_LOW = np.append(TABLE_LOW, TABLE_HEIGHT)
_SPACE_HIGH = np.append(TABLE_HIGH, 0.9)
# Where the hand may be sent: over the table, with the fingertips no lower than its top.
_REACH_LOW = np.array([1.12, 0.43, TABLE_HEIGHT + 0.015])
_REACH_HIGH = np.array([1.50, 1.07, 0.87])
_FINGERS = slice(7, 9)  # in qpos and in qvel
_BLOCKS = slice(9, None)
_CAMERA = {"lookat": np.array([1.3, 0.75, 0.55]), "distance": 1.15, "azimuth": 150.0, "elevation": -20.0}


class TowerBuildEnv(MujocoTask):
    """Bring every block, and optionally the gripper, to its target. The episode never ends early.

    The action is the gripper's move in xyz, then the fingers' (positive opens). With N blocks the
    observation is, in this order: gripper xyz (3), block xyz (3N), block minus gripper (3N), finger
    openings (2), block Euler angles (3N), block minus gripper velocity (3N), block angular velocity (3N),
    gripper velocity (3), finger velocities (2). Velocities are per action, not per second.

    Args:
        n_objects: The number of blocks, N.
        gripper_goal: "gripper_none" leaves the gripper out of the goal, "gripper_above" wants it over the
            tower, and "gripper_random" anywhere in reach.
        min_tower_height: Each episode draws `goal_tower_height` from this number of blocks...
        max_tower_height: ...up to this one, inclusive; N by default.
        shuffle_blocks: Stack the blocks in a random order, instead of block 0 lowest, then block 1.
        distance_threshold: How near, in metres, each xyz triple must be to its target.
    """

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": round(1 / DT)}
    ends_on_arrival = False

    def __init__(
        self,
        n_objects: int = 2,
        gripper_goal: str = "gripper_above",
        min_tower_height: int = 1,
        max_tower_height: int | None = None,
        shuffle_blocks: bool = False,
        distance_threshold: float = TOLERANCE,
        render_mode: str | None = None,
        width: int = 480,
        height: int = 480,
    ) -> None:
        max_tower_height = n_objects if max_tower_height is None else max_tower_height
        if gripper_goal not in GRIPPER_GOALS:
            raise ValueError(f"gripper_goal must be one of {GRIPPER_GOALS}, got {gripper_goal!r}")
        if not 1 <= min_tower_height <= max_tower_height <= n_objects <= MAX_BLOCKS:
            raise ValueError(
                f"need 1 <= min_tower_height <= max_tower_height <= n_objects <= {MAX_BLOCKS}, "
                f"got {min_tower_height}, {max_tower_height} and {n_objects}"
            )
        if not distance_threshold > 0:
            raise ValueError(f"distance_threshold must be positive, got {distance_threshold}")
        self.n_objects = n_objects
        self.gripper_goal = gripper_goal
        self.min_tower_height = min_tower_height
        self.max_tower_height = max_tower_height
        self.goal_tower_height = max_tower_height
        self.shuffle_blocks = shuffle_blocks
        self.distance_threshold = distance_threshold

        model, self._start_qpos = tower_model(n_objects)
        n_triples = n_objects + (gripper_goal != "gripper_none")
        super().__init__(
            copy.copy(model),
            state_size=10 + 15 * n_objects,
            action_size=4,
            goal_low=np.tile(_SPACE_LOW, n_triples),
            goal_high=np.tile(_SPACE_HIGH, n_triples),
            camera=_CAMERA,
            render_mode=render_mode,
            width=width,
            height=height,
        )
        self._grip_site = model.site("robot0:grip").id
        self._goal_sites = [model.site(f"goal{index}").id for index in range(n_objects)]
        if gripper_goal != "gripper_none":
            self._goal_sites.insert(0, model.site("gripper_goal").id)
        first_block = model.body("block0").id
        self._block_bodies = slice(first_block, first_block + n_objects)
        # The observation starts with the gripper's and the blocks' positions, and so contains the goal's.
        self._achieved = slice(3 * (n_objects + 1 - n_triples), 3 * (n_objects + 1))

    def goal_met(self, achieved_goal: Floats, desired_goal: Floats) -> Flags:
        squares = np.square(achieved_goal - desired_goal)
        distances = squares.reshape(*squares.shape[:-1], squares.shape[-1] // 3, 3).sum(axis=-1)
        return np.asarray((distances < self.distance_threshold**2).all(axis=-1))

    def _start_episode(self) -> Floats:
        rng = self.np_random
        self.goal_tower_height = int(rng.integers(self.min_tower_height, self.max_tower_height + 1))
        starts, targets = draw_blocks(rng, self.n_objects, self.goal_tower_height)
        top = targets[self.goal_tower_height - 1]
        if self.shuffle_blocks:
            targets = rng.permutation(targets)
        if self.gripper_goal == "gripper_above":
            targets = np.vstack((top + np.array([0.0, 0.0, ABOVE_TOWER]), targets))
        elif self.gripper_goal == "gripper_random":
            targets = np.vstack((draw_gripper_target(rng, targets), targets))
        self.model.site_pos[self._goal_sites] = targets

        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:] = self._start_qpos
        poses = self.data.qpos[_BLOCKS].reshape(-1, 7)
        poses[:, :3] = starts
        poses[:, 3:] = (1.0, 0.0, 0.0, 0.0)
        aim_hand(self.data, GRIPPER_START)
        mujoco.mj_forward(self.model, self.data)
        return targets.ravel()

    def _advance(self, action: Any) -> None:
        model, data = self.model, self.data
        command = clip_action(action, 4)
        target = data.site_xpos[self._grip_site] + MOVE_SCALE * command[:3]
        aim_hand(data, np.minimum(np.maximum(target, _REACH_LOW), _REACH_HIGH))
        data.ctrl[:] = data.qpos[_FINGERS] + command[3]  # as in Fetch; MuJoCo clips it to the servo's range
        mujoco.mj_step(model, data, SUBSTEPS)
        # mj_step leaves poses and velocities one substep behind. These update them without a collision pass.
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)

    def _sense(self) -> tuple[Floats, Floats]:
        data = self.data
        grip = data.site_xpos[self._grip_site]
        twist = np.empty(6)  # angular, then linear
        mujoco.mj_objectVelocity(self.model, data, mujoco.mjtObj.mjOBJ_SITE, self._grip_site, twist, 0)
        grip_velocity = twist[3:] * DT
        velocities = data.qvel * DT
        blocks = data.xpos[self._block_bodies]
        rotations = data.xmat[self._block_bodies].reshape(-1, 3, 3)
        block_velocities = velocities[_BLOCKS].reshape(-1, 6)  # linear in the world's frame, angular in its own
        state = np.concatenate(
            (
                grip,
                blocks,
                blocks - grip,
                data.qpos[_FINGERS],
                _euler_angles(rotations),
                block_velocities[:, :3] - grip_velocity,
                rotations @ block_velocities[:, 3:, None],
                grip_velocity,
                velocities[_FINGERS],
            ),
            axis=None,
        )
        return state, self._within_bounds(state[self._achieved])


def _euler_angles(rotations: Floats) -> Floats:
    """(N, 3, 3) -> (N, 3) intrinsic x-y-z angles, the convention of Fetch's observations."""
    angles = np.empty((len(rotations), 3))
    angles[:, 0] = np.arctan2(-rotations[:, 1, 2], rotations[:, 2, 2])
    angles[:, 1] = np.arctan2(rotations[:, 0, 2], np.hypot(rotations[:, 1, 2], rotations[:, 2, 2]))
    angles[:, 2] = np.arctan2(-rotations[:, 0, 1], rotations[:, 0, 0])
    return angles
