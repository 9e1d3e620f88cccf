"""Faster helpers for Gymnasium-Robotics' Fetch and Hand, with bit-identical results.

Half of a stock Fetch step is Python that looks up the same joints and constraints by name again.
These versions look them up once. Physics, observations and rewards are untouched.
"""

from types import SimpleNamespace
from typing import Any

import mujoco
import numpy as np

from hrl_rollout.core.types import Array

_CHECKED_AGAINST = "1.4."


def install_shortcuts(env: Any) -> None:
    """Speed up an unwrapped Fetch or Hand environment in place. Any other is left alone."""
    import gymnasium_robotics

    if not (gymnasium_robotics.__version__.startswith(_CHECKED_AGAINST) and hasattr(env, "_model_names")):
        return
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
    env._utils = SimpleNamespace(**vars(env._utils) | shortcuts)
