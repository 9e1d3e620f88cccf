"""The tower task's goals, observations and physics."""

from typing import Any

import mujoco
import numpy as np
import pytest
from tower_script import scripted_action

from hrl_rollout.tasks.tower import TowerBuildEnv


def pursue(env: TowerBuildEnv, observation: Any, subgoal: np.ndarray, steps: int) -> Any:
    for _ in range(steps):
        observation = env.step(scripted_action(observation["observation"], subgoal, env.n_objects))[0]
    return observation


def touching(env: TowerBuildEnv) -> set[frozenset[str]]:
    """The pairs of geoms in contact, in a fresh simulation so that no block is asleep."""
    data = mujoco.MjData(env.model)
    data.qpos[:] = env.data.qpos
    mujoco.mj_forward(env.model, data)
    return {frozenset(env.model.geom(geom).name for geom in pair) for pair in data.contact.geom}


@pytest.mark.parametrize(("n_objects", "seed"), [(3, 0), (3, 1), (3, 2), (3, 3), (6, 0)])
def test_the_script_builds_a_tower_that_stands(n_objects: int, seed: int) -> None:
    env = TowerBuildEnv(n_objects, "gripper_above", n_objects, shuffle_blocks=seed == 3)
    observation, _ = env.reset(seed=seed)
    goal = observation["desired_goal"]
    observation = pursue(env, observation, goal, 50 * n_objects)

    assert env.compute_reward(observation["achieved_goal"], goal) == 0
    np.testing.assert_allclose(observation["achieved_goal"], goal, atol=0.01)
    names = [f"block{index}" for index in np.argsort(goal[5::3])]
    assert touching(env) == {frozenset(pair) for pair in zip(["", *names], names, strict=False)}  # "": table


@pytest.mark.parametrize("seed", range(3))
def test_the_script_follows_subgoals_that_change_as_soon_as_they_are_roughly_met(seed: int) -> None:
    env = TowerBuildEnv(3, "gripper_above", 3)
    observation, _ = env.reset(seed=seed)
    goal = observation["desired_goal"].reshape(4, 3)
    steps = 0
    for moved, block in [(0, 1), (1, 1), (0, 2), (2, 2), (0, 3), (3, 3), (0, 0)]:
        subgoal = observation["achieved_goal"].reshape(4, 3).copy()
        if moved:
            subgoal[block] = goal[block]
        subgoal[0] = subgoal[block] + [0, 0, 0.02] if block else goal[0]
        while np.linalg.norm(observation["achieved_goal"].reshape(4, 3)[moved] - subgoal[moved]) >= 0.025:
            observation = pursue(env, observation, subgoal.ravel(), 1)
            steps += 1
            assert steps <= 150
    assert env.compute_reward(observation["achieved_goal"], goal.ravel()) == 0


def test_a_resting_tower_falls_when_the_gripper_sweeps_through_it() -> None:
    env = TowerBuildEnv(2, "gripper_above", 2)
    observation, _ = env.reset(seed=0)
    goal = observation["desired_goal"]
    beside = np.concatenate((goal[6:] - [0.08, 0, 0], goal[3:]))
    observation = pursue(env, observation, beside, 100)
    assert observation["achieved_goal"][8] == pytest.approx(0.475, abs=0.003)
    for _ in range(25):
        observation = env.step([0.3, 0, 0, -1])[0]
    assert observation["achieved_goal"][8] < 0.44


def test_blocks_side_by_side_are_not_a_stack() -> None:
    env = TowerBuildEnv(2, "gripper_none", 2)
    goal = np.array([1.3, 0.75, 0.425, 1.3, 0.75, 0.475])
    assert env.compute_reward([1.35, 0.75, 0.425, 1.3, 0.75, 0.425], goal) == -1
    assert env.compute_reward(goal + np.array([0.024, 0, 0, 0.024, 0, 0]), goal) == 0
    assert env.compute_reward(goal + np.array([0, 0, 0, 0.02, 0.02, 0]), goal) == -1


@pytest.mark.parametrize("gripper_goal", ["gripper_none", "gripper_above", "gripper_random"])
def test_goals_are_a_tower_and_free_places_on_the_table(gripper_goal: str) -> None:
    env = TowerBuildEnv(4, gripper_goal, 2, 3)
    heights = set()
    for seed in range(30):
        observation, _ = env.reset(seed=seed)
        assert observation in env.observation_space
        goal, height = observation["desired_goal"].reshape(-1, 3), env.goal_tower_height
        heights.add(height)
        assert len(goal) == (4 if gripper_goal == "gripper_none" else 5)
        tower, rest = goal[-4:][:height], goal[-4:][height:]
        np.testing.assert_allclose(np.diff(tower, axis=0), [[0, 0, 0.05]] * (height - 1), atol=1e-12)
        places = np.vstack((tower[:1], rest, observation["achieved_goal"].reshape(-1, 3)[-4:]))
        np.testing.assert_allclose(places[:, 2], 0.425)
        gaps = np.linalg.norm(places[:, None] - places, axis=-1)
        assert gaps[np.triu_indices(len(places), 1)].min() >= 0.1
        if gripper_goal == "gripper_above":
            np.testing.assert_allclose(goal[0] - tower[-1], [0, 0, 0.15], atol=1e-12)
        if gripper_goal == "gripper_random":
            assert np.linalg.norm(goal[1:] - goal[0], axis=-1).min() >= 0.075
    assert heights == {2, 3}


@pytest.mark.parametrize("corner", [(x, 1.0, z) for x in (1.19, 1.43) for z in (0.425, 0.825)])
def test_the_corners_of_the_goal_area_are_in_reach(corner: tuple[float, float, float]) -> None:
    env = TowerBuildEnv(1)
    observation, _ = env.reset(seed=0)
    observation = pursue(env, observation, np.append(corner, observation["achieved_goal"][3:]), 30)
    np.testing.assert_allclose(observation["achieved_goal"][:3], corner, atol=0.005)


def test_the_observation_has_the_documented_layout() -> None:
    env = TowerBuildEnv(2)
    env.reset(seed=0)
    # Block 1 in the air, turned 0.3 rad about z and spinning about its own x axis.
    env.data.joint("block1").qpos = [1.2, 0.5, 0.8, np.cos(0.15), 0, 0, np.sin(0.15)]
    env.data.joint("block1").qvel = [0, 0, 0, 1, 0, 0]
    observation = env.step([1, 0, 0, 1])[0]
    grip, blocks, relative, fingers, angles, velocity, spin, grip_velocity, finger_velocity = np.split(
        observation["observation"], np.cumsum([3, 6, 6, 2, 6, 6, 6, 3])
    )
    np.testing.assert_array_equal(observation["achieved_goal"], np.append(grip, blocks))
    np.testing.assert_array_equal(relative, blocks - np.tile(grip, 2))
    assert fingers.min() > 0.005
    assert finger_velocity.min() > 0
    assert grip_velocity[0] > 0.01
    np.testing.assert_allclose(velocity[3:] + grip_velocity, [0, 0, -9.81 * 0.04**2], atol=1e-4)
    np.testing.assert_allclose(angles, [0, 0, 0, 0.03, 0.01, 0.3], atol=0.005)
    assert spin[4] / spin[3] == pytest.approx(np.tan(0.3))
    assert env.data.time == pytest.approx(0.04)


def test_a_block_on_the_floor_is_clipped_in_the_goal_but_not_in_the_observation() -> None:
    env = TowerBuildEnv(1, "gripper_none")
    env.reset(seed=0)
    env.data.joint("block0").qpos[:3] = [1.8, 0.75, 0.025]
    observation = env.step(np.zeros(4))[0]
    np.testing.assert_allclose(observation["observation"][3:6], [1.8, 0.75, 0.025], atol=0.002)
    np.testing.assert_allclose(observation["achieved_goal"], [1.55, 0.75, 0.4])


@pytest.mark.parametrize(
    "settings",
    [
        {"n_objects": 7},
        {"max_tower_height": 3},
        {"min_tower_height": 0},
        {"gripper_goal": "above"},
        {"distance_threshold": 0.0},
        {"render_mode": "ansi"},
    ],
)
def test_impossible_settings_are_refused(settings: dict[str, Any]) -> None:
    with pytest.raises(ValueError, match=next(iter(settings)).replace("_", ".")):
        TowerBuildEnv(**settings)
