"""Ant reacher and ant four rooms (Levy et al., arXiv:1712.00948), and a U-turn, on the ant that Gymnasium installs."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from hrl_rollout.tasks.base import Flags, Floats, clip_action
from hrl_rollout.tasks.mujoco_task import MujocoTask, load_installed_model

DT = 0.3  # s per action
SUBSTEPS = 10  # Euler steps; at 6 the joint limits give way and the ant starts to flip
GEAR = 16.0
WALL_THICKNESS = 1.0  # m, like every length here
WALL_HEIGHT = 2.0
GOAL_HEIGHTS = (0.45, 0.55)
Z_TOLERANCE = 0.2

# Torso height, torso quaternion, then (hip, ankle) per leg: standing, with the ankles inside their limits.
_START_POSE = (0.55, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, -1.0, 0.0, -1.0, 0.0, 1.0)
_POSITIONS, _VELOCITIES = 15, 14  # the ant's, which come first in the model
_ROOM_SIGNS = np.array([[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]])

Wall = tuple[float, float, float, float]  # centre x and y, half-lengths along x and y


class AntTask(MujocoTask):
    """Walk the torso to a goal xyz in a walled square. The observation is 15 positions, 14 velocities."""

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": round(1 / DT)}
    half_width: float  # from the centre to the inner face of the outer walls
    xy_tolerance: float
    inner_walls: Sequence[Wall] = ()
    state_size = _POSITIONS + _VELOCITIES

    def __init__(self, render_mode: str | None = None, width: int = 480, height: int = 480) -> None:
        half = self.half_width
        spec = _ant_among([*_outer_walls(half), *self.inner_walls], self.xy_tolerance)
        self._furnish(spec)
        super().__init__(
            spec.compile(),
            state_size=self.state_size,
            action_size=8,
            goal_low=[-half, -half, 0.0],
            goal_high=[half, half, WALL_HEIGHT],
            camera={"lookat": np.zeros(3), "distance": 3.2 * half, "azimuth": 90.0, "elevation": -75.0},
            render_mode=render_mode,
            width=width,
            height=height,
        )
        self.goal_tolerance = np.array([self.xy_tolerance, self.xy_tolerance, Z_TOLERANCE])

    @abstractmethod
    def _draw_route(self) -> tuple[Floats, Floats]:
        """The xy of the start and of the goal."""

    def _furnish(self, spec: mujoco.MjSpec) -> None:
        """Add any further bodies."""

    def goal_met(self, achieved_goal: Floats, desired_goal: Floats) -> Flags:
        return np.asarray((np.abs(achieved_goal - desired_goal) < self.goal_tolerance).all(axis=-1))

    def _start_episode(self) -> Floats:
        start, end = self._draw_route()
        goal = np.append(end, self.np_random.uniform(*GOAL_HEIGHTS))
        self.model.site("goal").pos = goal
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:2] = start
        self.data.qpos[2:_POSITIONS] = _START_POSE
        mujoco.mj_forward(self.model, self.data)
        return goal

    def _advance(self, action: Any) -> None:
        self.data.ctrl[:] = clip_action(action, 8)
        mujoco.mj_step(self.model, self.data, SUBSTEPS)
        mujoco.mj_kinematics(self.model, self.data)  # mj_step leaves the drawn poses one substep behind

    def _sense(self) -> tuple[Floats, Floats]:
        state = np.concatenate((self.data.qpos[:_POSITIONS], self.data.qvel[:_VELOCITIES]))
        return state, self._within_bounds(state[:3])


class AntReacherEnv(AntTask):
    """An open square; the goal is more than 8 m from the start."""

    half_width = 11.75
    xy_tolerance = 0.5

    def _draw_route(self) -> tuple[Floats, Floats]:
        end = self.np_random.uniform(-9.5, 9.5, 2)
        while True:
            start = self.np_random.uniform(-9.5, 9.5, 2)
            if np.linalg.norm(end - start) > 8.0:
                return start, end


class AntFourRoomsEnv(AntTask):
    """Four rooms, with doorways 3.5 to 6.5 m from the centre; the goal is in another room than the start."""

    half_width = 8.0
    xy_tolerance = 0.4
    inner_walls = (
        (0.0, 0.0, 3.5, 0.5),
        (0.0, 0.0, 0.5, 3.5),
        (7.25, 0.0, 0.75, 0.5),
        (-7.25, 0.0, 0.75, 0.5),
        (0.0, 7.25, 0.5, 0.75),
        (0.0, -7.25, 0.5, 0.75),
    )

    def _draw_route(self) -> tuple[Floats, Floats]:
        rooms = self.np_random.choice(4, size=2, replace=False)
        start, end = _ROOM_SIGNS[rooms] * self.np_random.uniform(3.0, 6.5, (2, 2))
        return start, end


class AntUTurnEnv(AntTask):
    """A corridor 4 m wide in the shape of a U. The start and the goal are in its two arms, with a wall between."""

    half_width = 6.0
    xy_tolerance = 0.5
    inner_walls = ((-2.0, 0.0, 4.0, 2.0),)

    def _draw_route(self) -> tuple[Floats, Floats]:
        side = self.np_random.choice([-1.0, 1.0])
        start, end = self.np_random.uniform([-4.5, 3.5], [1.0, 4.5], (2, 2)) * [[1.0, side], [1.0, -side]]
        return start, end


def _outer_walls(half_width: float) -> list[Wall]:
    thin, long = WALL_THICKNESS / 2, half_width + WALL_THICKNESS
    centre = half_width + thin
    return [
        (centre, 0, thin, long),
        (-centre, 0, thin, long),
        (0, centre, long, thin),
        (0, -centre, long, thin),
    ]


def _ant_among(walls: Sequence[Wall], goal_radius: float) -> mujoco.MjSpec:
    spec = load_installed_model("gymnasium", "envs/mujoco/assets/ant.xml")
    spec.option.timestep = DT / SUBSTEPS
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_EULER
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND  # too few bodies to gain by it
    for actuator in spec.actuators:
        actuator.gear[0] = GEAR
    for x, y, half_x, half_y in walls:
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX,
            pos=[x, y, WALL_HEIGHT / 2],
            size=[half_x, half_y, WALL_HEIGHT / 2],
            conaffinity=1,  # the model's default is 0, which the ant would walk through
            rgba=[0.45, 0.5, 0.6, 1.0],
        )
    # Off the origin, or the compiler would tie the site to the world's frame and ignore later moves.
    spec.worldbody.add_site(name="goal", pos=[0, 0, 1], size=[goal_radius] * 3, rgba=[0.1, 0.8, 0.2, 0.7])
    floor = spec.geom("floor")
    floor.material = ""  # from far above, the chequers hide the ant
    floor.rgba = [0.2, 0.22, 0.25, 1.0]
    return spec
