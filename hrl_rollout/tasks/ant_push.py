"""An ant that must push a block aside, after the Ant Push of Nachum et al. (arXiv:1805.08296)."""

import mujoco
import numpy as np

from hrl_rollout.tasks.ant import WALL_HEIGHT, AntTask
from hrl_rollout.tasks.base import Floats

CELL = 4.0  # m
BLOCK_HALF_WIDTH = 1.9  # m; it slides between walls, and leaves no gap that an ant fits through
BLOCK_MASS = 1.0  # kg, about the ant's
BLOCK_DAMPING = 2.0  # N s/m, so that it stops when the push does
_START, _GOAL = (0.0, -CELL), (0.0, CELL)
_SCATTER = 0.5  # m either way, of both


class AntPushEnv(AntTask):
    """The block closes the goal's cell, and fills it if pushed straight on. The way is round by the west.

        # G #
        . B .
        . A #

    The observation is the ant's, and then the block's x and y.
    """

    half_width = 1.5 * CELL
    xy_tolerance = 0.5
    inner_walls = tuple((x * CELL, y * CELL, CELL / 2, CELL / 2) for x, y in [(-1, 1), (1, 1), (1, -1)])
    state_size = AntTask.state_size + 2

    def _furnish(self, spec: mujoco.MjSpec) -> None:
        block = spec.worldbody.add_body(name="block", pos=[0, 0, WALL_HEIGHT / 2])
        for axis in ([1, 0, 0], [0, 1, 0]):
            block.add_joint(
                type=mujoco.mjtJoint.mjJNT_SLIDE,
                axis=axis,
                damping=BLOCK_DAMPING,
                armature=0,
                limited=mujoco.mjtLimited.mjLIMITED_FALSE,
            )
        block.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX,
            size=[BLOCK_HALF_WIDTH, BLOCK_HALF_WIDTH, WALL_HEIGHT / 2 - 0.05],  # clear of the floor
            mass=BLOCK_MASS,
            conaffinity=1,
            rgba=[0.85, 0.3, 0.2, 1.0],
        )

    def _draw_route(self) -> tuple[Floats, Floats]:
        start, end = np.array([_START, _GOAL]) + self.np_random.uniform(-_SCATTER, _SCATTER, (2, 2))
        return start, end

    def _sense(self) -> tuple[Floats, Floats]:
        ant, achieved = super()._sense()
        return np.append(ant, self.data.qpos[-2:]), achieved
