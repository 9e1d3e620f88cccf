"""What every one of the project's tasks promises."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from hrl_rollout import tasks

IDS = [
    "BitFlip-v0",
    "PendulumGoal-v0",
    "AntReacher-v0",
    "AntFourRooms-v0",
    "TowerBuild-gripper_none-o1-h1-1-v0",
    "TowerBuild-gripper_above-o2-h2-2-v0",
    "TowerBuild-gripper_random-o6-h1-6-v0",
    "ThinMaze-v0",
    "AntPush-v0",
    "ChangingMaze-v0",
]

tasks.register()


@pytest.fixture(params=IDS)
def env(request: pytest.FixtureRequest) -> Iterator[Any]:
    with gymnasium.make(request.param) as made:
        yield made.unwrapped


def rollout(env: Any, seed: int, steps: int) -> list[dict[str, np.ndarray]]:
    env.action_space.seed(seed)
    return [env.reset(seed=seed)[0], *(env.step(env.action_space.sample())[0] for _ in range(steps))]


def run_python(code: str, folder: Path, **variables: str) -> subprocess.CompletedProcess[str]:
    root = str(Path(tasks.__file__).parents[2])
    environment = {**os.environ, "PYTHONPATH": root, "TMPDIR": str(folder), **variables}
    command = [sys.executable, "-c", f"from hrl_rollout import tasks; tasks.register()\n{code}"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.filterwarnings("ignore:.*(infinity|symmetric and normalized)")
def test_passes_gymnasiums_checker(env: Any) -> None:
    check_env(env, skip_render_check=True)


def test_a_seeded_reset_is_bit_exact_whatever_came_before(env: Any) -> None:
    first = rollout(env, seed=3, steps=30)
    rollout(env, seed=4, steps=47)
    np.testing.assert_equal(rollout(env, seed=3, steps=30), first)
    assert not np.array_equal(env.reset(seed=5)[0]["desired_goal"], first[0]["desired_goal"])


def test_observations_stay_in_finite_goal_bounds(env: Any) -> None:
    assert env.observation_space["achieved_goal"].is_bounded()
    assert env.observation_space["desired_goal"].is_bounded()
    assert all(observation in env.observation_space for observation in rollout(env, seed=0, steps=60))


def test_writing_into_an_observation_changes_nothing_else(env: Any) -> None:
    expected = rollout(env, seed=0, steps=3)
    env.action_space.seed(0)
    observation, _ = env.reset(seed=0)
    for step in range(3):
        for key, array in observation.items():
            np.testing.assert_array_equal(array, expected[step][key])
            array[:] = np.nan
        observation = env.step(env.action_space.sample())[0]


def test_batched_reward_and_termination_match_row_by_row(env: Any) -> None:
    observations = rollout(env, seed=1, steps=5)
    achieved = np.array([observation["achieved_goal"] for observation in observations])
    desired = np.array([observation["desired_goal"] for observation in observations])
    desired[::2] = achieved[::2]
    assert [env.compute_reward(a, d, {}) for a, d in zip(achieved, desired, strict=True)] == [0, -1] * 3

    batch = achieved.reshape(3, 2, -1), desired.reshape(3, 2, -1), None
    assert env.compute_reward(*batch).tolist() == [[0, -1]] * 3
    assert env.compute_terminated(*batch).tolist() == [[env.ends_on_arrival, False]] * 3
    assert env.compute_reward(achieved[:0], desired[:0], None).shape == (0,)


def test_step_reports_arrival(env: Any) -> None:
    action = np.zeros(env.action_space.shape, env.action_space.dtype)
    assert env.reset(seed=0)[1] == {"is_success": False}
    observation, *outcome = env.step(action)
    assert outcome == [-1.0, False, False, {"is_success": False}]

    env.reset(seed=0)
    env.goal = observation["achieved_goal"]
    arrival_task = not env.spec.id.startswith("TowerBuild")
    assert list(env.step(action)[1:]) == [0.0, arrival_task, False, {"is_success": True}]


def test_bad_actions_are_refused(env: Any) -> None:
    env.reset(seed=0)
    for action in (np.zeros(11), np.full(env.action_space.shape, np.nan)):
        with pytest.raises(ValueError, match="action"):
            env.step(action)


def test_time_limits() -> None:
    limits = [gymnasium.spec(env_id).max_episode_steps for env_id in IDS]
    assert limits == [None, 1000, 500, 700, 50, 100, 300, None, 500, None]


@pytest.mark.filterwarnings("error")
def test_registering_again_is_silent_and_covers_every_height_range() -> None:
    tasks.register()
    assert sum(env_id.startswith("TowerBuild-") for env_id in gymnasium.registry) == 3 * 56


def test_tasks_load_lazily_print_nothing_and_leave_no_files(tmp_path: Path) -> None:
    code = f"""
import sys, gymnasium
assert "mujoco" not in sys.modules
for env_id in {IDS}:
    env = gymnasium.make(env_id)
    env.reset(seed=0)
    env.step(env.action_space.sample())
assert "gymnasium_robotics" not in sys.modules
assert "gymnasium.envs.mujoco.mujoco_rendering" not in sys.modules
"""
    result = run_python(code, tmp_path)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert list(tmp_path.iterdir()) == []


def test_mujoco_tasks_draw_their_goals(tmp_path: Path) -> None:
    if run_python("import ctypes; ctypes.CDLL('libOSMesa.so.8')", tmp_path).returncode:
        pytest.skip("off-screen rendering needs libosmesa6")
    code = """
import gymnasium, mujoco, numpy as np
cases = [("TowerBuild-gripper_above-o2-h2-2-v0", "goal1"), ("AntFourRooms-v0", "goal")]
envs = [gymnasium.make(name, render_mode="rgb_array", width=96, height=64).unwrapped for name, _ in cases]
frames = []
for env in envs:
    env.reset(seed=0)
    frames.append(env.render())
for env, frame, (_, site) in zip(envs, frames, cases):
    assert frame.shape == (64, 96, 3)
    assert np.array_equal(env.data.site(site).xpos, env.goal[-3:])
    assert np.array_equal(env.render(), frame), "drawing another environment spoiled this one"
    env.model.site(site).rgba[3] = 0
    assert not np.array_equal(env.render(), frame), "the goal is not visible"
    env.close()
"""
    result = run_python(code, tmp_path, MUJOCO_GL="osmesa", PYOPENGL_PLATFORM="osmesa")
    assert result.returncode == 0, result.stderr
