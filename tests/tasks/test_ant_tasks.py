"""The ants' routes, walls and physics."""

import gymnasium
import numpy as np
import pytest

from hrl_rollout.tasks.ant import AntFourRoomsEnv, AntReacherEnv, AntTask, AntUTurnEnv


def routes(env: AntTask) -> tuple[np.ndarray, np.ndarray]:
    observations = [env.reset(seed=seed)[0] for seed in range(200)]
    starts, goals = (np.array([o[key] for o in observations]) for key in ("achieved_goal", "desired_goal"))
    assert np.abs(goals[:, 2] - 0.5).max() <= 0.05
    return starts[:, :2], goals[:, :2]


def test_reacher_goals_are_far_from_the_start() -> None:
    starts, goals = routes(AntReacherEnv())
    assert np.linalg.norm(goals - starts, axis=1).min() > 8
    assert 9 < np.abs(goals).max() <= 9.5


def test_four_rooms_goals_are_in_each_of_the_other_rooms() -> None:
    places = np.hstack(routes(AntFourRoomsEnv()))
    assert np.abs(np.abs(places) - 4.75).max() <= 1.75
    rooms = np.unique(np.sign(places), axis=0)
    assert len(rooms) == 12
    assert (rooms[:, :2] != rooms[:, 2:]).any(axis=1).all()


def test_the_u_turns_wall_lies_between_start_and_goal() -> None:
    starts, goals = routes(AntUTurnEnv())
    assert (starts[:, 1] * goals[:, 1] < -12).all()
    assert max(starts[:, 0].max(), goals[:, 0].max()) < 2  # where the wall ends


@pytest.mark.parametrize(("task", "tolerance"), [(AntReacherEnv, 0.5), (AntFourRoomsEnv, 0.4)])
def test_each_axis_has_its_own_tolerance(task: type[AntTask], tolerance: float) -> None:
    near, far = tolerance - 0.01, tolerance + 0.01
    errors = [[near, -near, 0.19], [far, 0, 0], [0, -far, 0], [0, 0, 0.21]]
    assert task().compute_reward(errors, np.zeros(3)).tolist() == [0, -1, -1, -1]


@pytest.mark.parametrize(("y", "passes"), [(5.0, True), (2.0, False), (-5.0, True), (-2.0, False)])
def test_walls_stop_the_ant_and_doorways_do_not(y: float, passes: bool) -> None:
    env = AntFourRoomsEnv()
    env.reset(seed=0)
    env.data.qpos[:2] = (-2.0, y)
    env.model.opt.gravity[:] = (1.0, 0.0, 0.0)  # drift along x without having to walk
    env.data.qpos[2] = 1.0
    for _ in range(10):
        observation = env.step(np.zeros(8))[0]
    assert (observation["achieved_goal"][0] > 0.5) == passes


def test_a_flailing_ant_moves_and_stays_on_its_feet() -> None:
    env = AntReacherEnv()
    start = env.reset(seed=0)[0]["achieved_goal"]
    for action in np.random.default_rng(0).choice([-1.0, 1.0], (200, 8)):
        observation = env.step(action)[0]
        assert 0.25 < observation["achieved_goal"][2] < 1.2
    assert np.linalg.norm(observation["achieved_goal"] - start) > 0.5
    np.testing.assert_array_equal(observation["observation"], np.append(env.data.qpos, env.data.qvel))
    assert env.data.time == pytest.approx(200 * 0.3)
    assert env.model.actuator_gear[:, 0].tolist() == [16] * 8


@pytest.mark.parametrize(
    ("maze", "start", "goal"),
    [("UMaze", (-4, 4), (-4, -4)), ("Medium", (-10, 10), (10, -10)), ("Large", (-18, 12), (14, -12))],
)
def test_a_maze_from_end_to_end_starts_and_ends_in_the_same_cells(maze, start, goal):
    with gymnasium.make(f"AntMazeEnds_{maze}-v0") as env:
        for seed in range(5):
            observation, _ = env.reset(seed=seed)
            assert observation["achieved_goal"] == pytest.approx(start, abs=1.2)
            assert observation["desired_goal"] == pytest.approx(goal, abs=1.2)
