"""The part of a task that owns a MuJoCo simulation and draws it."""

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from hrl_rollout.tasks.base import GoalTask

if TYPE_CHECKING:
    from gymnasium.envs.mujoco.mujoco_rendering import MujocoRenderer


def load_installed_model(package: str, relative_path: str) -> mujoco.MjSpec:
    """Parse a model that `package` ships, without importing the package: some print a notice if imported."""
    found: Any = importlib.util.find_spec(package)
    return mujoco.MjSpec.from_file(str(Path(found.origin).parent / relative_path))


class MujocoTask(GoalTask):
    """A goal task with actions in [-1, 1]. It touches OpenGL only once it is asked to render."""

    def __init__(
        self,
        model: mujoco.MjModel,
        *,
        state_size: int,
        action_size: int,
        goal_low: ArrayLike,
        goal_high: ArrayLike,
        camera: dict[str, Any],
        render_mode: str | None,
        width: int,
        height: int,
    ) -> None:
        state_space = spaces.Box(-np.inf, np.inf, (state_size,), np.float64)
        super().__init__(state_space, goal_low, goal_high, render_mode)
        self.action_space = spaces.Box(-1.0, 1.0, (action_size,), np.float32)
        self.model = model
        self.data = mujoco.MjData(model)
        self.width = model.vis.global_.offwidth = width
        self.height = model.vis.global_.offheight = height
        self._camera = camera
        self._renderer: MujocoRenderer | None = None

    @property
    def mujoco_renderer(self) -> "MujocoRenderer":
        if self._renderer is None:
            from gymnasium.envs.mujoco.mujoco_rendering import MujocoRenderer  # loads GLFW and imageio

            self._renderer = MujocoRenderer(self.model, self.data, self._camera, self.width, self.height)
        return self._renderer

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        renderer = self.mujoco_renderer
        if renderer.viewer is not None:
            renderer.viewer.make_context_current()  # another environment may have drawn since
        return renderer.render(self.render_mode)

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()  # type: ignore[no-untyped-call]
            self._renderer = None
