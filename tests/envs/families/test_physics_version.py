"""A MuJoCo past the supported ones, played by the installed one with the faults of 4.2 put in."""

import enum
import tomllib
from pathlib import Path
from types import SimpleNamespace

import mujoco
import numpy as np
import pytest
from processes import COMMAND, run

from hrl_rollout.envs.families import physics_version
from hrl_rollout.envs.families.making import make_env, register_robotics


def rollout(env_id):
    env = make_env(env_id)
    env.reset(seed=0)
    return env.step(np.full(env.action_space.shape, 0.5))[0]["observation"]


@pytest.mark.parametrize("env_id", ["FetchPush-v4", "HandReach-v3"])
def test_robots_work_with_joint_types_that_equal_no_numpy_integer(monkeypatch, env_id):
    register_robotics()
    from gymnasium_robotics.utils import mujoco_utils

    expected = rollout(env_id)
    strict = enum.Enum("Strict", {}, type=type("Integral", (), {"__int__": lambda self: self.value}))
    joints = strict("mjtJoint", {name: int(member) for name, member in mujoco.mjtJoint.__members__.items()})
    monkeypatch.setattr(mujoco_utils, "mujoco", SimpleNamespace(**vars(mujoco) | {"mjtJoint": joints}))
    assert np.array_equal(rollout(env_id), expected)


@pytest.mark.parametrize(("version", "blamed"), [("4.2.0", True), ("3.11.0", False)])
def test_a_newer_mujoco_that_cannot_be_imported_is_named_with_its_mend(tmp_path, version, blamed):
    (tmp_path / "mujoco.py").write_text("raise ImportError('its core bindings are missing')")
    (tmp_path / f"mujoco-{version}.dist-info").mkdir()
    (tmp_path / f"mujoco-{version}.dist-info/METADATA").write_text(f"Name: mujoco\nVersion: {version}\n")
    status, output = run([*COMMAND, "check-env", "FetchReach-v4"], tmp_path)
    assert status != 0
    assert (f"MuJoCo {version} is installed" in output, "pip install 'mujoco<3.12'" in output) == (blamed, blamed)


def test_the_advice_follows_the_packages_own_bound():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    (requirement,) = (each for each in project["dependencies"] if each.startswith("mujoco"))
    assert requirement.endswith("<{}.{}".format(*physics_version.FIRST_UNSUPPORTED))
