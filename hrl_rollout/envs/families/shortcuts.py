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
_LONGEST_MOVE, _DOWNWARD = 0.05, np.array([1.0, 0.0, 1.0, 0.0])  # of Fetch's gripper: metres, and a quaternion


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
    shortcut = {"robot_get_obs": lambda model, data, names: (data.qpos[positions], data.qvel[velocities])}
    env._utils = SimpleNamespace(**vars(env._utils) | shortcut)
    if model.nmocap == 1:  # Fetch, whose last two joints are its fingers
        fingers = env.data.qpos[positions[-2] :][:2], env.data.qvel[velocities[-2] :][:2]  # views
        _shorten_fetch_action(env, fingers[0])
        env.generate_mujoco_observations = _fetch_observer(env, *fingers)


def _shorten_fetch_action(env: Any, fingers: Array) -> None:
    """The gripper is welded to a body that the action moves."""
    model, data = env.model, env.data
    (weld,) = np.flatnonzero(model.eq_type == int(mujoco.mjtEq.mjEQ_WELD))
    (gripper,) = (body for body in (model.eq_obj1id[weld], model.eq_obj2id[weld]) if model.body_mocapid[body] < 0)
    place, turn, control = data.xpos[gripper], data.xquat[gripper], data.ctrl  # views
    next_place, next_turn, positions = data.mocap_pos[0], data.mocap_quat[0], data.qpos
    driven = model.jnt_qposadr[model.actuator_trnid[:, 0]]

    def set_action(action: Array) -> None:
        np.add(place, action[:3] * _LONGEST_MOVE, out=next_place)
        np.add(turn, _DOWNWARD, out=next_turn)
        if control.size:
            np.add(positions[driven], 0.0 if env.block_gripper else action[3], out=control)

    def after_step() -> None:
        if env.block_gripper:
            fingers.fill(0.0)
            mujoco.mj_forward(model, data)

    env._set_action, env._step_callback = set_action, after_step


def _fetch_observer(env: Any, fingers: Array, finger_speeds: Array) -> Any:
    model, data, stock = env.model, env.data, env.generate_mujoco_observations
    grip, block = (model.site(name).id for name in ("robot0:grip", "object0" if env.has_object else "robot0:grip"))
    qvel, grip_place, block_place, turn = data.qvel, data.site_xpos[grip], data.site_xpos[block], data.site_xmat[block]
    grip_jacobian, block_jacobian, spin_jacobian = np.zeros((3, 3, model.nv))
    option, nothing = model.opt, np.zeros(0)

    def observe() -> Any:
        dt = env.n_substeps * option.timestep
        mujoco.mj_jacSite(model, data, grip_jacobian, None, grip)
        speeds = grip_jacobian @ qvel * dt, finger_speeds * dt
        if not env.has_object:
            return grip_place, nothing, nothing, fingers, nothing, nothing, nothing, *speeds
        xx, xy, xz, _, _, yz, _, _, zz = turn.tolist()
        if (level := math.sqrt(zz * zz + yz * yz)) < 1e-6:  # gimbal lock
            return stock()
        mujoco.mj_jacSite(model, data, block_jacobian, spin_jacobian, block)
        where = grip_place, block_place, block_place - grip_place, fingers, -np.arctan2([yz, -xz, xy], [zz, level, xx])
        return *where, block_jacobian @ qvel * dt - speeds[0], spin_jacobian @ qvel * dt, *speeds

    return observe
