"""Faster helpers for Gymnasium-Robotics' Fetch, Hand and point maze, with bit-identical results.

Half of a stock step is Python that looks up the same names again, or physics that is computed twice.
These versions do it once. Physics, observations and rewards are untouched.
"""

import math
from types import SimpleNamespace
from typing import Any

import mujoco
import numpy as np

from hrl_rollout.core.types import Array

_TOP_SPEED = 5.0


def install_shortcuts(env: Any) -> None:
    """Speed up an unwrapped environment of those families in place. Any other is left alone."""
    if hasattr(env, "point_env") and env.render_mode != "human":
        _shorten_point(env.point_env)
    elif hasattr(env, "_model_names"):
        _shorten_robot(env)


def _shorten_point(point: Any) -> None:
    """The stock step computes the dynamics after limiting the speed, and then again to advance."""
    model, data = point.model, point.data
    position, velocity, control = data.qpos, data.qvel, data.ctrl  # views

    def step(action: Array) -> Any:
        control[:] = np.minimum(np.maximum(action, -1), 1)
        velocity[:] = np.minimum(np.maximum(velocity, -_TOP_SPEED), _TOP_SPEED)
        mujoco.mj_step(model, data)
        return np.concatenate([position, velocity]), 0, False, False, {}

    point.step = step


def _shorten_robot(env: Any) -> None:
    model = env.model
    joints = [model.joint(name) for name in env._model_names.joint_names if name.startswith("robot")]
    positions, velocities = np.array([(joint.qposadr[0], joint.dofadr[0]) for joint in joints]).T
    shortcuts: dict[str, Any] = {
        "robot_get_obs": lambda model, data, names: (data.qpos[positions], data.qvel[velocities])
    }
    if model.nmocap == 1:  # Fetch: the gripper is welded to a body that the action moves
        (weld,) = np.flatnonzero(model.eq_type == int(mujoco.mjtEq.mjEQ_WELD))
        (gripper,) = (body for body in (model.eq_obj1id[weld], model.eq_obj2id[weld]) if model.body_mocapid[body] < 0)
        fingers = model.jnt_qposadr[model.actuator_trnid[:, 0]]

        def move_gripper(model: Any, data: Any, action: Array) -> None:
            data.mocap_pos[0] = data.xpos[gripper] + action[:3]
            data.mocap_quat[0] = data.xquat[gripper] + action[3:7]

        def move_fingers(model: Any, data: Any, action: Array) -> None:
            data.ctrl[:] = data.qpos[fingers] + action[7 : 7 + len(fingers)]

        def set_joint(model: Any, data: Any, name: str, value: Any) -> None:
            data.joint(name).qpos = value

        shortcuts |= {"mocap_set_action": move_gripper, "ctrl_set_action": move_fingers, "set_joint_qpos": set_joint}
        if env.has_object:
            env.generate_mujoco_observations = _fetch_observer(env, positions[-2:], velocities[-2:])
    env._utils = SimpleNamespace(**vars(env._utils) | shortcuts)


def _fetch_observer(env: Any, finger_positions: Array, finger_velocities: Array) -> Any:
    model, data, stock = env.model, env.data, env.generate_mujoco_observations
    grip, block = (model.site(name).id for name in ("robot0:grip", "object0"))
    qpos, qvel, places, turn = data.qpos, data.qvel, data.site_xpos, data.site_xmat[block]  # views
    grip_jacobian, block_jacobian, spin_jacobian = np.zeros((3, 3, model.nv))

    def observe() -> Any:
        xx, xy, xz, _, _, yz, _, _, zz = turn.tolist()
        if (level := math.sqrt(zz * zz + yz * yz)) < 1e-6:  # gimbal lock
            return stock()
        angles, dt = -np.arctan2([yz, -xz, xy], [zz, level, xx]), env.n_substeps * model.opt.timestep
        mujoco.mj_jacSite(model, data, grip_jacobian, None, grip)
        mujoco.mj_jacSite(model, data, block_jacobian, spin_jacobian, block)
        grip_speed, block_speed, spin = (each @ qvel * dt for each in (grip_jacobian, block_jacobian, spin_jacobian))
        where = places[grip], places[block], places[block] - places[grip], qpos[finger_positions], angles
        return *where, block_speed - grip_speed, spin, grip_speed, qvel[finger_velocities] * dt

    return observe
