"""Living with a MuJoCo past the supported ones, which installing another package, such as OGBench, may bring."""

import contextlib
import sys
import traceback
from collections.abc import Iterator
from importlib import metadata, util
from types import SimpleNamespace

import numpy as np

from hrl_rollout.core.errors import UserError

FIRST_UNSUPPORTED = (3, 12)
_JOINT_HELPERS = "gymnasium_robotics.utils.mujoco_utils"


def mend_robotics() -> None:
    """Fetch, Hand and Kitchen compare MuJoCo's joint types with NumPy integers, which the newer enums never equal.

    So the one module that does this, if it is loaded, is shown plain integers. MuJoCo itself is left alone.
    """
    helpers = sys.modules.get(_JOINT_HELPERS)
    if helpers is None:
        return
    joints = helpers.mujoco.mjtJoint
    if np.int32(int(joints.mjJNT_HINGE)) not in (joints.mjJNT_HINGE,):
        plain = SimpleNamespace(**{name: int(member) for name, member in joints.__members__.items()})
        vars(helpers)["mujoco"] = SimpleNamespace(**vars(helpers.mujoco) | {"mjtJoint": plain})


@contextlib.contextmanager
def naming_newer_mujoco() -> Iterator[None]:
    """Where an unsupported MuJoCo is what failed, say so, and how to go back."""
    try:
        yield
    except Exception as error:
        if not _arose_in_mujoco(error):
            raise
        version = metadata.version("mujoco")
        if tuple(map(int, version.split(".")[:2])) < FIRST_UNSUPPORTED:
            raise
        first = ".".join(map(str, FIRST_UNSUPPORTED))
        also = " dm_control" if util.find_spec("dm_control") else ""  # each release needs the MuJoCo of its day
        raise UserError(
            f"MuJoCo {version} is installed, and fails here. Versions before {first} are supported; installing another "
            f"package, such as ogbench, may have replaced yours. Mend it with: pip install 'mujoco<{first}'{also}"
        ) from None


def _arose_in_mujoco(error: BaseException | None) -> bool:
    """pip's upgrade from 3 to 4 deletes files of the new version, so that it cannot even be imported."""
    if error is None:
        return False
    modules = {frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)}
    return not modules.isdisjoint({"mujoco", _JOINT_HELPERS}) or _arose_in_mujoco(error.__context__)
