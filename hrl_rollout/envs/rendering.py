"""A simulator's own pictures, with markers in the scene, and what can be known of it without OpenGL."""

import os
import subprocess
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract.calls import GymEnv

OPENGL_ADVICE = (
    "MuJoCo cannot use OpenGL here. Without a display, install the system package libosmesa6 and set "
    "MUJOCO_GL=osmesa; with a GPU, install libegl1 and set MUJOCO_GL=egl."
)

_OPEN_A_CONTEXT = """
import mujoco
from gymnasium.envs.mujoco.mujoco_rendering import MujocoRenderer
model = mujoco.MjModel.from_xml_string("<mujoco><worldbody><geom size='1'/></worldbody></mujoco>")
renderer = MujocoRenderer(model, mujoco.MjData(model), width=8, height=8)
renderer.render("rgb_array")
renderer.close()
"""


class Marker(NamedTuple):
    position: Array
    """xyz, or xy at the height of the moving bodies."""
    radius: float
    rgba: tuple[float, float, float, float]


def opengl_works() -> bool:
    """Tried in another process, because a missing display or library can abort the one that tries."""
    return subprocess.run([sys.executable, "-c", _OPEN_A_CONTEXT], capture_output=True).returncode == 0


def do_without_opengl() -> None:
    """A MUJOCO_GL whose library is missing would make even `import mujoco` fail."""
    if "mujoco" not in sys.modules:
        os.environ["MUJOCO_GL"] = "disable"


def is_mujoco(env: GymEnv) -> bool:
    return _simulation(env) is not None


def walls(env: GymEnv) -> Array:
    """(walls, 4, 2): the corners, from above, of the boxes that are fixed to a MuJoCo world."""
    if (simulation := _simulation(env)) is None:
        return np.zeros((0, 4, 2))
    import mujoco

    model, data = simulation.model, simulation.data
    boxes = np.flatnonzero((model.geom_type == mujoco.mjtGeom.mjGEOM_BOX.value) & (model.geom_bodyid == 0))
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * model.geom_size[boxes, None]
    turned = corners @ data.geom_xmat[boxes].reshape(-1, 3, 3).transpose(0, 2, 1)
    return np.asarray(turned + data.geom_xpos[boxes, None])[..., :2]


def render(env: GymEnv, markers: Sequence[Marker]) -> Array:
    """(height, width, 3) bytes from an environment in `rgb_array` mode. Only MuJoCo can show the markers."""
    if simulation := _simulation(env):
        renderer = simulation.mujoco_renderer
        if renderer.viewer is None:  # the first frame makes it
            env.render()
            if simulation is not env.unwrapped:
                _look_down(simulation, walls(env))
        height = simulation.data.subtree_com[0, 2]
        for position, radius, rgba in markers if renderer.viewer else ():  # OGBench draws by itself
            place = np.append(position, height)[:3].astype(float)
            renderer.viewer.add_marker(pos=place, size=np.full(3, radius), rgba=np.array(rgba, np.float32))
    return np.asarray(env.render())


def _look_down(simulation: Any, corners: Array) -> None:
    """The mazes' own cameras see part of the maze, from an angle at which walls hide the agent."""
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    camera = simulation.mujoco_renderer.viewer.cam
    camera.lookat[:] = [*(low + high) / 2, 0]
    camera.azimuth, camera.elevation = 90, -90
    camera.distance = 0.56 * (high - low).max() / np.tan(np.radians(simulation.model.vis.global_.fovy) / 2)


def _simulation(env: GymEnv) -> Any:
    """What owns the MuJoCo model and renderer. The mazes keep theirs one object further in."""
    inner = env.unwrapped
    owners = (getattr(inner, "point_env", None), getattr(inner, "ant_env", None), inner)
    return next((owner for owner in owners if "mujoco_renderer" in dir(owner)), None)
