"""A Fetch task, seen through one fixed camera. The goals are still positions."""

import weakref
from typing import Any

import gymnasium
import mujoco
import numpy as np
from gymnasium import spaces

from hrl_rollout.core.errors import UserError
from hrl_rollout.envs.families.making import make_env
from hrl_rollout.envs.rendering import OPENGL_ADVICE

_VIEW = {"lookat": (1.32, 0.75, 0.57), "distance": 0.95, "azimuth": 150.0, "elevation": -35.0}
_BEHIND_THE_ARM = ("base", "torso", "head", "estop", "laser", "shoulder", "bellows", "mocap")  # slow to draw
_UNDRAWN_GROUP = 5


class FetchCameraEnv(gymnasium.ObservationWrapper[Any, Any, Any]):
    """The observation is a picture of `side` × `side` pixels, in which the target is not marked."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 25}

    def __init__(self, task: str, side: int = 64, **kwargs: Any) -> None:
        super().__init__(make_env(task, kwargs).unwrapped)
        fetch: Any = self.env
        picture = spaces.Box(0, 255, (side, side, 3), np.uint8)
        self.observation_space = spaces.Dict({**fetch.observation_space, "observation": picture})
        model = self._model = fetch.model
        self._data, self._side = fetch.data, side
        model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
        for geom, body in enumerate(model.geom_bodyid):
            if any(part in model.body(body).name for part in _BEHIND_THE_ARM):
                model.geom_group[geom] = _UNDRAWN_GROUP
        self._camera, self._shown, self._scene = mujoco.MjvCamera(), mujoco.MjvOption(), mujoco.MjvScene(model, 100)
        for name, value in _VIEW.items():
            setattr(self._camera, name, value)
        self._shown.sitegroup[:] = 0  # a marker would show the goal, which hindsight could then not replace
        self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        try:
            gl = mujoco.GLContext(side, side)
            gl.make_current()
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        except (mujoco.FatalError, AttributeError):  # the latter where MUJOCO_GL=disable
            raise UserError(OPENGL_ADVICE) from None
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        # The finaliser alone owns `gl`, which complains if it is still there when Python unloads OpenGL.
        self._gl, self._release = weakref.proxy(gl), weakref.finalize(self, _release, gl, self._context)

    def observation(self, observation: Any) -> Any:
        frame, whole = np.empty((self._side, self._side, 3), np.uint8), mujoco.MjrRect(0, 0, self._side, self._side)
        self._gl.make_current()
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(self._model, self._data, self._shown, None, self._camera, everything, self._scene)
        mujoco.mjr_render(whole, self._scene, self._context)
        mujoco.mjr_readPixels(frame, None, whole, self._context)
        return observation | {"observation": frame[::-1].copy()}  # OpenGL's rows go upward

    def close(self) -> None:
        self._release()
        super().close()


def _release(gl: Any, context: Any) -> None:
    """`mujoco.Renderer` frees its buffers in whichever context is current, which may be another simulator's."""
    gl.make_current()
    context.free()
    gl.free()
