import ctypes.util
import json
from contextlib import closing

import imageio.v2 as imageio
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image
from processes import COMMAND, forked, run

from hrl_rollout import Trainer, load_config
from hrl_rollout.analysis.pictures import filming
from hrl_rollout.analysis.pictures.picture import Picture
from hrl_rollout.analysis.pictures.playback import Playback, colour
from hrl_rollout.cli.evaluate import evaluate as command
from hrl_rollout.core.errors import UserError
from hrl_rollout.envs import rendering
from hrl_rollout.training.evaluation import evaluate

NETWORK = {"learner": None, "options": {"hidden": [8]}}


@pytest.fixture(autouse=True)
def no_opengl(monkeypatch):
    monkeypatch.setattr(rendering, "opengl_works", lambda: False)
    monkeypatch.setattr(rendering, "do_without_opengl", lambda: None)


def saved(folder, env_id, levels, steps=6, **env):
    env = {"id": env_id, "kwargs": {"max_episode_steps": steps}, **env}
    config = load_config({"env": env, "levels": levels, "total_steps": 1, "rollout_batch_size": 1})
    with Trainer(config.model_copy(update={"evaluation": config.evaluation.parse({"episodes": 0})}), folder) as trainer:
        trainer.train()
    return folder


@pytest.fixture(scope="module")
def maze(tmp_path_factory):
    return saved(
        tmp_path_factory.mktemp("maze"), "PointMaze_UMaze-v3", [{"policy": "random"}, NETWORK | {"horizon": 3}]
    )


def pixels_of(frame, h_level, within=12):
    return np.argwhere(np.abs(frame / 1.0 - 255 * np.array(to_rgb(colour(h_level)))).max(axis=-1) < within)


def test_the_episodes_shown_are_those_scored(tmp_path):
    levels = [{"policy": "random", "horizon": 3}, {"policy": "random", "horizon": 2}]
    folder = saved(tmp_path, "tiny_runs:Walk-v0", levels, steps=20, action_repeat=2)
    with closing(Playback(folder, scene=False, seed=7)) as playback:
        ends = [list(playback.episode(number))[-1] for number in range(20)]
    scores = evaluate(folder, 20, seed=7)
    assert 0 < scores["success_rate"] < 1
    assert np.mean([end.success for end in ends]) == pytest.approx(scores["success_rate"])
    assert np.mean([end.success - end.step for end in ends]) == pytest.approx(scores["test/return"])


def test_the_subgoal_is_drawn_where_it_is(maze):
    with closing(Playback(maze, scene=False)) as playback:
        first = next(playback.episode(0))
        walls = rendering.walls(playback.env)
        picture = Picture(playback, first, graph=False)
        frames = [
            picture.frame(0, [first._replace(goals=np.array([[-1, -1], subgoal]))])[:430]  # without the legend
            for subgoal in ([0, 0], [1, 0], [0, 1])
        ]
    assert (len(walls), walls.min(), walls.max()) == (18, -2.5, 2.5)
    centre, right, up = (pixels_of(frame, 1).mean(axis=0) for frame in frames)
    metre = right[1] - centre[1]
    assert metre > 50
    assert [*(right - centre), *(up - centre)] == pytest.approx([0, metre, -metre, 0], abs=2)


def test_without_opengl_a_maze_is_filmed_from_above(maze, tmp_path):
    variables = {"MUJOCO_GL": "glfw", "DISPLAY": "", "WAYLAND_DISPLAY": ""}
    arguments = ["evaluate", maze, "--episodes", "1", "--json", "--video", "a/v.gif", "--plot", "p.svg"]
    status, output = forked(arguments, tmp_path, **variables)
    assert (status, "libosmesa6" in output, "MUJOCO_GL=osmesa" in output) == (0, True, True), output
    assert json.loads(output.splitlines()[-1])["episodes"] == 1
    with Image.open(tmp_path / "a/v.gif") as video:
        assert (video.size, video.n_frames) == ((768, 480), 4)  # every second step, at 50 a second
    assert "Q of level 1" in (tmp_path / "p.svg").read_text()


@pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="needs libosmesa6")
def test_a_scene_shows_the_subgoal_as_a_ball(tmp_path):
    at_centre = {"policy": "random", "horizon": 3, "goal": {"low": [0, 1], "high": [0, 1]}}
    folder = saved(tmp_path / "run", "PointMaze_UMaze-v3", [{"policy": "random"}, at_centre], steps=1)
    command = [*COMMAND, "evaluate", folder, "--episodes", "1", "--video", "v.mp4"]
    status, output = run(command, tmp_path, MUJOCO_GL="osmesa")
    assert (status, "Traceback" in output, "top-down" in output) == (0, False, False), output
    with imageio.get_reader(tmp_path / "v.mp4") as video:
        red, green, blue = video.get_data(0)[:430].astype(int).transpose(2, 0, 1)
    row, column = np.argwhere((red > 1.7 * green) & (green > 1.7 * blue) & (red > 100)).mean(axis=0)
    assert (abs(column - 240) < 10, 100 < row < 200) == (True, True), (row, column)


def test_the_graph_can_be_switched_off_and_large_goals_are_drawn(tmp_path):
    folder = saved(tmp_path, "BitFlip-v0", [NETWORK | {"policy": "q-network"}])
    with closing(Playback(folder, scene=True)) as playback:
        moments = list(playback.episode(0))
        on, off = (Picture(playback, moments[0], graph).frame(0, moments) for graph in (True, False))
    assert (on.shape, off.shape) == ((480, 768, 3), (480, 480, 3))
    assert np.ptp(pixels_of(on[:, 480:], 0, within=60)[:, 1]) > 150  # wider than the graph's title


def test_the_window_shows_the_frames_of_the_video(maze, monkeypatch):
    from matplotlib import pyplot

    seen = []
    monkeypatch.setattr(pyplot, "pause", lambda seconds: seen.append(pyplot.gca().images[0].get_array()))
    with closing(Playback(maze, scene=False)) as playback:
        filming.film(playback, None, live=True, episodes=1, graph=False)
        moments = list(playback.episode(0))
        np.testing.assert_array_equal(seen[0], Picture(playback, moments[0], False).frame(0, moments[:1]))
    assert not np.array_equal(seen[0], seen[-1])


def test_what_cannot_be_drawn_says_why_and_overwrites_nothing(tmp_path, monkeypatch):
    (video := tmp_path / "v.gif").write_text("earlier")
    tower = saved(tmp_path / "run", "TowerBuild-gripper_none-o1-h1-1-v0", [{"policy": "random"}])
    with pytest.raises(UserError, match="libosmesa6 and set MUJOCO_GL=osmesa"):
        command(tower, video=video)
    assert video.read_text() == "earlier"
    with pytest.raises(UserError, match=r"\.gif or \.mp4"):
        filming.check_outputs(tmp_path / "v.avi", None, live=False)
    monkeypatch.setattr("matplotlib.get_backend", lambda: "agg")
    with pytest.raises(UserError, match="needs a display"):
        filming.check_outputs(None, None, live=True)
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"pip install '\.\[video\]'"):
        filming.check_outputs(tmp_path / "v.mp4", None, live=False)
