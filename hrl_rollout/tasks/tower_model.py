"""The tower task's MuJoCo model: gymnasium-robotics' Fetch scene, with more blocks and less to simulate.

It keeps Fetch's masses, friction and servos, and a block is held by contact alone. The time step is longer, resting
blocks sleep, the base, torso and head are rigid, and of the robot only the wrist, hand and fingers collide.
"""

import functools

import mujoco
import numpy as np

from hrl_rollout.tasks.base import Floats
from hrl_rollout.tasks.mujoco_task import load_installed_model

DT = 0.04  # s per action
SUBSTEPS = 5  # Fetch takes 20; with fewer than 5, contacts get measurably softer
BLOCK_SIZE = 0.05  # m, like every length here
TABLE_LOW = np.array([1.05, 0.40])  # xy
TABLE_HIGH = np.array([1.55, 1.10])
TABLE_HEIGHT = 0.4
GRIPPER_START = np.array([1.31, 0.75, 0.535])
GRIP_OFFSET = np.array([0.0, 0.0, 0.02])  # from the point between the fingers up to the hand's frame

_POINTING_DOWN = np.array([1.0, 0.0, 1.0, 0.0]) / np.sqrt(2.0)
_BASE_POSITION = (0.72, 0.75, 0.0)
_TORSO_LIFT = 0.1  # lets the hand reach over six blocks
_HELD_JOINTS = ("slide0", "slide1", "slide2", "torso_lift_joint", "head_pan_joint", "head_tilt_joint")
# The hand always points down, so the rest of the robot stays above the table and the blocks.
_TOUCHING_LINKS = (
    "wrist_flex_link",
    "wrist_roll_link",
    "gripper_link",
    "l_gripper_finger_link",
    "r_gripper_finger_link",
)
_COLOURS = (
    (0.85, 0.15, 0.15),
    (0.15, 0.65, 0.2),
    (0.15, 0.3, 0.9),
    (0.95, 0.75, 0.1),
    (0.7, 0.2, 0.8),
    (0.1, 0.75, 0.8),
)


@functools.cache
def tower_model(n_objects: int) -> tuple[mujoco.MjModel, Floats]:
    """The model, and the `qpos` with the gripper at its start. Both are shared: copy before changing them.

    `qpos` holds 7 arm joints, 2 fingers, then 7 values per block. The sites "goal0", "goal1", ... and
    "gripper_goal" show the goal.
    """
    model = _tower_spec(n_objects).compile()
    return model, _start_pose(model)


def aim_hand(data: mujoco.MjData, grip_position: Floats) -> None:
    """Move the target that the hand is welded to."""
    data.mocap_pos[0] = grip_position + GRIP_OFFSET


def _tower_spec(n_objects: int) -> mujoco.MjSpec:
    spec = load_installed_model("gymnasium_robotics", "envs/assets/fetch/pick_and_place.xml")
    spec.option.timestep = DT / SUBSTEPS
    spec.option.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP  # a resting block costs nothing until touched
    spec.delete(spec.body("object0"))
    spec.delete(spec.site("target0"))
    _simplify_robot(spec)
    for index in range(n_objects):
        _add_block(spec, index)
    # Under the floor until a goal includes the gripper.
    spec.worldbody.add_site(name="gripper_goal", pos=[1.3, 0.75, -1], size=[0.015] * 3, rgba=[1, 0.4, 0, 0.8])
    return spec


def _simplify_robot(spec: mujoco.MjSpec) -> None:
    # Fetch holds these joints still with damping, or leaves them idle, yet pays to simulate them.
    for name in _HELD_JOINTS:
        spec.delete(spec.joint(f"robot0:{name}"))
    spec.body("robot0:base_link").pos = _BASE_POSITION
    spec.body("robot0:torso_lift_link").pos[2] += _TORSO_LIFT

    touching = {f"robot0:{name}" for name in _TOUCHING_LINKS}
    for geom in spec.geoms:
        if geom.name.startswith("robot0:"):
            geom.contype = int(geom.name in touching)
            geom.conaffinity = 0  # no collisions within the robot

    target = spec.body("robot0:mocap")
    target.quat = _POINTING_DOWN
    for geom in list(target.geoms):
        spec.delete(geom)
    # Weld the hand onto the target, not at the offset that the two have in the file.
    spec.equalities[0].data[:10] = [0, 0, 0, 0, 0, 0, 1, 0, 0, 0]


def _add_block(spec: mujoco.MjSpec, index: int) -> None:
    """A block with the size, mass and damping of Fetch's, and the translucent box that marks its goal."""
    half = [BLOCK_SIZE / 2] * 3
    box = mujoco.mjtGeom.mjGEOM_BOX
    parked = [2.0, 0.1 * index, BLOCK_SIZE / 2]  # out of the arm's way while it finds its start
    body = spec.worldbody.add_body(name=f"block{index}", pos=parked)
    body.add_joint(name=f"block{index}", type=mujoco.mjtJoint.mjJNT_FREE, damping=0.01)
    body.add_geom(name=f"block{index}", type=box, size=half, mass=2.0, rgba=[*_COLOURS[index], 1.0])
    spec.worldbody.add_site(name=f"goal{index}", type=box, pos=parked, size=half, rgba=[*_COLOURS[index], 0.3])


def _start_pose(model: mujoco.MjModel) -> Floats:
    data = mujoco.MjData(model)
    # Elbow up and hand down: from the outstretched pose the weld could fold the arm either way.
    for name, angle in (("shoulder_lift", -0.6), ("elbow_flex", 1.6), ("wrist_flex", 0.57)):
        data.joint(f"robot0:{name}_joint").qpos = angle
    aim_hand(data, GRIPPER_START)
    mujoco.mj_step(model, data, 25 * SUBSTEPS)
    return np.array(data.qpos)
