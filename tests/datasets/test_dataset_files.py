"""Datasets as people have them, and as `collect` writes them."""

import json
import runpy
import tracemalloc
import zipfile
from pathlib import Path

import h5py
import minari
import numpy as np
import ogbench
import pytest
from made_data import loaded, saved, walks
from tiny_runs import finish, tiny
from typer.testing import CliRunner

from hrl_rollout import Trainer, load_config
from hrl_rollout.api.calls import collect
from hrl_rollout.cli.main import app
from hrl_rollout.core.errors import UserError

LENGTHS = (4, 1, 3)
CART = {"env": {"id": "CartPole-v1"}, "levels": [{"policy": "random"}], "total_steps": 20}


def steps_of(dataset):
    (batch,) = dataset.batches()
    return np.concatenate([batch["obs"], batch["actions"], batch["new_obs"], batch["t"][:, None]], 1)


def as_transitions(arrays):
    step = ~arrays["terminals"]
    following = {"next_observations": arrays["observations"][1:][step[:-1]], "terminals": np.zeros(step.sum())}
    return {name: arrays[name][step] for name in ("observations", "actions")} | following


VARIANTS = {
    "float64, with flags as floats": lambda own: {name: column.astype(float) for name, column in own.items()},
    "column-major": lambda own: own | {"observations": np.asfortranarray(own["observations"])},
    "timeouts": lambda own: own | {"timeouts": own["terminals"], "terminals": 0 * own["terminals"]},
    "next_observations, and no flag set": as_transitions,
    "a last episode cut short": lambda own: own | {"terminals": np.append(own["terminals"][:-1], False)},
    "an unused NaN": lambda own: own | {"actions": np.where(own["terminals"][:, None], np.nan, own["actions"])},
    "an episode without a step": lambda own: {name: np.concatenate([own[name][4:5], own[name]]) for name in own},
    "achieved_goals": lambda own: own | {"achieved_goals": own["observations"]},
    "whole states": lambda own: own | {"observations": np.tile(own["observations"], 2)},
    "truncations": lambda own: own | {"truncations": own["terminals"], "terminals": 0 * own["terminals"]},
    "Gymnasium's flags": lambda own: {"terminations": 0 * own["terminals"], "truncations": own.pop("terminals"), **own},
    "OGBench's compact form": lambda own: (
        own | {"valids": ~own["terminals"], "terminals": own["terminals"] | np.roll(own["terminals"], -1)}
    ),
    "keys that would need unpickling": lambda own: own | {"notes": np.array([{}])},
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_gives_the_same_steps(variant, tmp_path):
    arrays = walks(LENGTHS)
    rows, t = np.array([0, 1, 2, 3, 5, 7, 8, 9]), np.array([[0, 1, 2, 3, 0, 0, 1, 2]]).T
    states = np.tile(arrays["observations"], 2)
    expected = np.concatenate([states[rows], arrays["actions"][rows], states[rows + 1], t], 1)
    assert np.array_equal(steps_of(loaded(saved(tmp_path, VARIANTS[variant](arrays)))), expected)


def with_value(key, row, value):
    def change(own):
        own[key] = own[key].astype(float)
        own[key][row] = value
        return own

    return change


FAULTS = {
    "observations have a width of 3, and the environment's of 2": lambda own: own | {"observations": np.ones((11, 3))},
    "actions have a width of 1": lambda own: own | {"actions": own["actions"][:, 0]},
    "observations has NaN or infinity in row 6": with_value("observations", 6, np.nan),
    "observations has NaN or infinity in row 2": with_value("observations", 2, 1e300),
    "actions has 1.5 in row 3, entry 0, which is out of bounds": with_value("actions", 3, 1.5),
    "terminals is 0.5 in row 1": with_value("terminals", 1, 0.5),
    "11 rows, and actions has the shape": lambda own: own | {"actions": own["actions"][1:]},
    "needs the keys": lambda own: {"observations": own["observations"]},
    "nothing is unpickled": lambda own: own | {"actions": own["actions"].astype(object)},
    "no rows": lambda own: {name: column[:0] for name, column in own.items()},
    "no steps": lambda own: own | {"terminals": np.ones(11)},
    "Add next_achieved_goals": lambda own: as_transitions(own) | {"achieved_goals": np.ones((8, 2))},
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(message, tmp_path):
    with pytest.raises(UserError, match=f"dataset.path .*{message}"):
        loaded(saved(tmp_path, FAULTS[message](walks(LENGTHS))))


def test_a_file_that_is_missing_truncated_or_too_large_is_refused(tmp_path):
    path = Path(saved(tmp_path, walks()))
    path.write_bytes(path.read_bytes()[:-100])
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        for key in ("observations", "actions", "terminals"):
            with archive.open(f"{key}.npy", "w") as file:
                np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (10**13,)})
    for name, message in {"none.npz": "nothing is downloaded", "walks.npz": "truncated", "huge.npz": "memory"}.items():
        with pytest.raises(UserError, match=message):
            loaded(tmp_path / name)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_loading_takes_at_most_twice_the_memory_of_the_rows(precision, tmp_path):
    arrays = {name: np.concatenate([column] * 1000) for name, column in walks((199,)).items()}
    path = saved(tmp_path, arrays | {"observations": arrays["observations"].astype(precision)})
    tracemalloc.start()
    loaded(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * sum(column.nbytes for column in arrays.values())


def test_repeated_actions_become_one_step(tmp_path):
    arrays = walks((5, 2)) | {"rewards": np.ones(9)}
    table = loaded(saved(tmp_path, arrays), action_repeat=2).table
    assert np.array_equal(table.observations, arrays["observations"][[0, 2, 4, 5, 6, 8]])
    assert np.allclose(table.actions[[0, 2]], [arrays["actions"][:2].mean(0), arrays["actions"][4]])
    assert (table.rewards.ravel().tolist(), table.ends.tolist()) == ([2, 2, 1, 0, 2, 0], [3, 5])


def test_without_goals_a_terminal_step_keeps_its_reward(tmp_path):
    arrays = {"observations": np.ones((5, 4)), "actions": [0, 1, 1, 0, 1], "rewards": [1, 7, 1, 1, 9]}
    arrays |= {"terminals": [0, 1, 0, 0, 0], "timeouts": [0, 0, 0, 0, 1]}
    dataset = loaded(saved(tmp_path, arrays), load_config(CART))
    assert (dataset.lengths.tolist(), dataset.table.terminated.tolist()) == ([2, 2], [True, False])
    assert dataset.rewards(np.array([0, 3]), np.array([2, 5])).tolist() == [8, 2]


@pytest.mark.parametrize(
    ("more", "returns", "terminated"),
    [
        ({"terminals": [0, 1, 0, 0, 1]}, [8, 11], [True, True]),
        ({"terminals": [0, 1, 0, 0, 1], "rewards": [1, np.nan, 1, 1, np.nan]}, [1, 2], [False, False]),
        ({"terminations": [0, 1, 0, 0, 0], "truncations": [0, 0, 0, 0, 1]}, [8, 2], [True, False]),
        (
            {"terminals": [0, 0, 0, 0, 1], "masks": [1, 0, 1, 1, 1], "next_observations": np.ones((5, 4))},
            [8, 11],
            [True, False],
        ),
    ],
)
def test_with_one_row_a_step_the_flags_say_which_are_terminal(more, returns, terminated, tmp_path):
    arrays = {"observations": np.ones((5, 4)), "actions": [0, 1, 1, 0, 1], "rewards": [1, 7, 1, 1, 9]}
    dataset = loaded(saved(tmp_path, arrays | more), load_config(CART))
    ends = dataset.table.ends
    assert dataset.rewards(ends - dataset.lengths, ends).tolist() == returns
    assert dataset.table.terminated.tolist() == terminated


def test_hdf5_and_arrays_by_episode_give_the_same_dataset(tmp_path):
    arrays = walks((4,) * 3)
    arrays |= {"achieved_goals": arrays["observations"], "desired_goals": np.full((15, 2), 0.5)}
    with h5py.File(tmp_path / "d4rl.hdf5", "w") as file:
        file.update(arrays | {"timeouts": arrays["terminals"], "terminals": np.zeros(15), "metadata/algorithm": "SAC"})
    o, u, g = (arrays[name].reshape(3, 5, 2) for name in ("observations", "actions", "desired_goals"))
    her = saved(tmp_path, {"o": o, "ag": o, "g": g[:, :-1], "u": u[:, :-1]}, "her.npz")
    expected = loaded(saved(tmp_path, arrays)).fingerprint()
    assert loaded(her).fingerprint() == loaded(tmp_path / "d4rl.hdf5").fingerprint() == expected


@pytest.mark.parametrize("config", [tiny("hierarchy", {"env.action_repeat": 2, "total_steps": 20}), load_config(CART)])
def test_what_collect_writes_opens_everywhere_and_replays(config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    finish(Trainer(config, run := tmp_path / "run"))
    collected = [collect(run, Path(name), episodes=3, noise=0.3) for name in ("demos.npz", "demos-v0")]
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    theirs = minari.load_dataset("demos-v0")
    assert collected[0][0] == theirs.spec.total_steps == len(ogbench.load_dataset(tmp_path / "demos.npz")["actions"])
    prints = {
        loaded(path, config).fingerprint() for path in (tmp_path / "demos.npz", tmp_path / "demos-v0", "demos-v0")
    }
    assert len(prints) == 1

    env, episode = theirs.recover_environment(), theirs[2]
    env.reset(seed=next(theirs.storage.get_episode_metadata([2]))["seed"])
    *_, (last, *_) = (env.step(action) for action in episode.actions)
    last, kept = (each["observation"] if isinstance(each, dict) else each for each in (last, episode.observations))
    assert np.array_equal(last, kept[-1])
    with pytest.raises(UserError, match="not overwritten"):
        collect(run, tmp_path / "demos.npz", episodes=1)

    (data := tmp_path / "demos-v0/data/main_data.hdf5").write_bytes(data.read_bytes()[:3000])
    with pytest.raises(UserError, match="truncated"):
        loaded("demos-v0", config)
    data.with_name("metadata.json").write_text(json.dumps({"env_spec": "{}"}))
    with pytest.raises(UserError, match="does not state the spaces"):
        loaded("demos-v0", config)


def test_collect_as_a_command_takes_another_time_limit(tmp_path):
    finish(Trainer(tiny("flat", {"total_steps": 10}), tmp_path / "run"))
    arguments = ["collect", str(tmp_path / "run"), "--episodes", "4", "--out", str(tmp_path / "new/short.npz")]
    assert "env.* settings only" in str(CliRunner().invoke(app, [*arguments, "seed=3"]).exception)
    assert "Steps: 4." in CliRunner().invoke(app, [*arguments, "env.kwargs.max_episode_steps=1"]).output
    assert loaded(tmp_path / "new/short.npz").lengths.tolist() == [1] * 4


def test_skipping_idle_physics_changes_no_row_of_a_point_maze():
    script = runpy.run_path(Path(__file__).parents[2] / "experiments/make_pointmaze_data.py")
    quick, full = (script["make"](script["Maze"]("medium", skip), "navigate", 3, 700, 0) for skip in (True, False))
    assert np.array_equal(quick["observations"], full["observations"])
    pushed_back = np.abs(np.diff(quick["observations"], axis=0) - 0.2 * quick["actions"][:-1]).max(1) > 1e-4
    assert (pushed_back & ~quick["terminals"][:-1]).any()
