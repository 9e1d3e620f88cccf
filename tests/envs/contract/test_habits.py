"""Users' environments get the right result, or are told the cause."""

import json
import re
import signal

import gymnasium
import habits
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from processes import COMMAND, forked, outcome, started, wait_for
from tiny_runs import finish, progress
from toys import Straight, plane

import hrl_rollout
from hrl_rollout import RandomPolicy, RolloutWorker, Trainer, load_config
from hrl_rollout.cli.check_env import check_env
from hrl_rollout.config.yaml_text import dump_yaml
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.runtime.packing import pack, unpack
from hrl_rollout.envs.contract.adapter import describe, describe_spaces
from hrl_rollout.envs.families.making import make_env
from hrl_rollout.training.evaluation import evaluate


def config(name, *overrides, **kwargs):
    base = {"env": {"id": f"habits:Cart{name}-v0", "kwargs": kwargs}, "levels": [{"policy": "random"}]}
    return load_config(base | {"total_steps": 100, "evaluation": {"episodes": 2}}, overrides)


def collect(name, policy=None, slots=8, **kwargs):
    worker = RolloutWorker(
        lambda: make_env(f"Cart{name}-v0", kwargs), policy or RandomPolicy(), rollout_batch_size=slots
    )
    return worker, worker.generate_rollouts(8)[0]


@pytest.mark.parametrize("name", "Sound Toll Windy OneBuffer Stations Parks Licensed OneBody".split())
def test_a_valid_environment_passes_and_trains_without_a_warning(name, caplog):
    check_env(f"habits:Cart{name}-v0")
    assert finish(Trainer(config(name))).done
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("IgnoresItsGoal", "reads the live simulator's state"),
        ("AsksTheSimulator", "reads the live simulator's state"),
        ("Taxed", r"step\(\) paid -1.03 where compute_reward gives -1"),
        ("Halved", "The wrapper TransformObservation changes the goals"),
        ("Praised", "the wrapper TransformReward leaves out"),
        ("EitherMark", "No tolerance describes"),
    ],
)
def test_a_broken_one_is_refused_by_the_checker_and_trains_only_when_told_to(name, cause, tmp_path, caplog):
    with pytest.raises(UserError, match=cause):
        check_env(f"habits:Cart{name}-v0")
    learning = "levels=[{learner: tiny_runs:Drift}]", "levels.0.options.hidden=[8]"
    if name != "EitherMark":  # whose own reward is what hindsight learns
        with pytest.raises(UserError, match=f"{cause}.*env.checks=warn"):
            Trainer(config(name, *learning), tmp_path / "run")
        assert (list(tmp_path.iterdir()), caplog.messages) == ([], [])
        learning += ("env.checks=warn",)
    trainer = finish(Trainer(config(name, *learning), tmp_path))
    kept = json.loads((tmp_path / "meta.json").read_text())["warnings"]
    assert caplog.messages == [f"Warning: {text}" for text in kept]
    assert re.search(cause, kept[0])
    assert trainer.worker.policy.goal_space.tolerance < 1
    assert finish(Trainer.resume(tmp_path, ["env.checks=stop", "total_steps=200"])).loop.env_steps == 200


@pytest.mark.parametrize(
    ("name", "cause"),
    [("Framed", "The wrapper FrameStackObservation"), ("FourValues", "old Gym API"), ("NoSeed", "old Gym API")],
)
def test_what_cannot_train_is_refused_by_both(name, cause):
    with pytest.raises(UserError, match=cause):
        check_env(f"habits:Cart{name}-v0")
    with pytest.raises(UserError, match=cause):
        Trainer(config(name))


@pytest.mark.parametrize("edge", [-2, -0.3, 0.3, 2])
def test_costs_in_info_do_not_set_the_scale_of_the_reward(edge):
    _, reward = describe(make_env("CartToll-v0", {"edge": edge}))
    infos = np.array([reward.encode({"toll": toll, "fuel": fuel}) for toll, fuel in [(0, 0), (0, 0), (1, 0), (1, 5)]])
    achieved = np.array([[0, 0], [1, 1], [0, 0], [1, 1]])
    assert reward(achieved, np.zeros((4, 2)), infos).tolist() == [0, -1, -2, -3.5]


@pytest.mark.parametrize(("name", "kwargs"), [("Praised", {}), ("Taxed", {}), ("Toll", {"tells": False})])
def test_without_a_key_compute_reward_tells_of_success(name, kwargs):
    _, batch = collect(name, Straight(), **kwargs)
    near = np.linalg.norm(batch["new_obs"][:, 2:] - batch["goal"], axis=1) < habits.NEAR
    assert 0 < near.mean() < 1
    assert batch["success"].tolist() == near.tolist()


@pytest.mark.parametrize("key", ["success", "is_success"])
def test_a_task_without_goals_reports_success_under_either_key(key):
    flat = lambda: gymnasium.wrappers.FlattenObservation(plane(start=[0, 0], goal=[0, 0], success_key=key)())  # noqa: E731
    (batch,) = RolloutWorker(flat, RandomPolicy(), rollout_batch_size=20).generate_rollouts()
    assert batch["success"].any()
    assert batch["success"].tolist() == (batch["rewards"] == 0).tolist()


def test_further_entries_are_seen_unless_they_are_text_or_copies():
    worker, batch = collect("Windy")
    assert worker.policy.task.extra_keys == ("camera", "wind")
    assert (batch["obs"][:, 2:-3] == np.ones(1600)).all()
    assert (batch["obs"][:, -3] == 0.25).all()
    np.testing.assert_equal(worker.policy.goal_space.project(batch["obs"]), batch["obs"][:, :2])


def test_slots_that_share_arrays_equal_slots_that_do_not():
    np.testing.assert_equal(dict(collect("OneBuffer")[1]), dict(collect("Sound")[1]))


def test_a_goal_that_is_an_index_stays_one():
    worker, batch = collect("Stations")
    space = worker.policy.goal_space
    assert (space.low, space.high, space.tolerance) == ((3,), (7,), 0.5)
    assert worker.env.reward(space.project(batch["new_obs"]), batch["goal"]).tolist() == batch["rewards"].tolist()


@pytest.mark.parametrize(("name", "success"), [("Parks", "arrival"), ("Sound", "final_step")])
def test_a_task_that_ends_on_success_is_one_of_arrival(name, success):
    with Trainer(config(name)) as trainer:
        assert trainer.worker.policy.task.success == success


@pytest.mark.parametrize(
    ("name", "kwargs", "slots"),
    [
        ("Licensed", {}, 1),
        ("Licensed", {"seats": 3}, 1),
        ("Licensed", {"seats": 8}, 4),
        ("OneBody", {}, 1),
        ("OneBody", {"jitter": 0.1}, 1),
        ("Jittery", {"jitter": 0.1}, 4),
    ],
)
def test_instances_that_cannot_live_side_by_side_run_one_at_a_time(name, kwargs, slots, tmp_path):
    trainer = finish(Trainer(config(name, "levels.0.policy=toys:Straight", **kwargs), tmp_path))
    assert (trainer.worker.env.num_envs, trainer.note is None) == (slots, slots > 1)
    assert evaluate(tmp_path, 10)["success_rate"] == 1
    assert habits.Licensed.open == 0


def test_a_stored_run_keeps_the_inputs_that_it_was_trained_with(tmp_path, monkeypatch):
    network = "levels=[{learner: null}]"
    with monkeypatch.context() as earlier:
        earlier.setattr("hrl_rollout.envs.contract.extra_keys.numbers_in", lambda space: 0)
        finish(Trainer(config("Windy", network), tmp_path / "old"))
    for path in (tmp_path / "old/checkpoints").glob("*.npz"):
        state = unpack(path.read_bytes())
        del state["tasks"]["agent0"]["extra_keys"], state["tasks"]["agent0"]["actions"]["dtype"]
        path.write_bytes(pack(state))

    assert evaluate(tmp_path / "old", 2)["episodes"] == 2
    resumed = finish(Trainer.resume(tmp_path / "old", ["total_steps=200"]))
    heir = finish(Trainer(config("Windy", network, f"levels.0.init_from={{run: {tmp_path / 'old'}, level: 0}}")))
    _, batch = collect("Windy", hrl_rollout.load(tmp_path / "old").policy)
    assert resumed.worker.policy.task.state_size == heir.worker.policy.task.state_size == batch["obs"].shape[1] == 4


def test_a_fresh_worker_keeps_a_loaded_policys_action_repeat(tmp_path):
    finish(Trainer(config("Sound", "env.action_repeat=10"), tmp_path))
    assert collect("Sound", hrl_rollout.load(tmp_path).policy)[1]["steps"].tolist() == [10, 10, 5] * 8


@pytest.mark.parametrize("what", ["nan", "-inf"])
def test_a_reward_that_is_not_finite_is_told_of_and_replaced(what, caplog):
    _, batch = collect("Breaks", what=what, after=10, max_episode_steps=25)
    assert set(batch["rewards"]) <= {-1, 0}
    assert ["NaN or infinity as the reward" in message for message in caplog.messages] == [True]
    flat = lambda: gymnasium.wrappers.FlattenObservation(make_env("CartBreaks-v0", {"what": what}))  # noqa: E731
    RolloutWorker(flat, RandomPolicy()).sample()
    assert caplog.messages == caplog.messages[:1] * 2


@pytest.mark.parametrize("after", [0, 600])
def test_an_environment_that_exits_fails_the_run(after, tmp_path):
    settings = config("Breaks", "total_steps=4000", what="exit", after=after, max_episode_steps=25)
    (tmp_path / "exits.yaml").write_text(dump_yaml(settings.model_dump(mode="json")))
    status, output = forked(["train", "exits.yaml"], tmp_path)
    assert (status, "called sys.exit(0)" in output, "Traceback" in output) == (1, True, False), output


def test_an_episode_that_never_ends_keeps_to_the_budget(caplog):
    trainer = finish(Trainer(config("Breaks", "total_steps=4000", "evaluation.episodes=1")))
    assert trainer.loop.env_steps == 4000
    assert ["max_episode_steps" in message for message in caplog.messages] == [True]


def test_an_episode_that_never_ends_does_not_take_the_whole_budget():
    trainer = finish(Trainer(config("Breaks", "total_steps=3000", "rollout_batch_size=1", "evaluation.episodes=0")))
    assert list(trainer.worker.history.series["length"]) == [1000] * 3


def test_a_signal_saves_a_run_whose_environment_hangs_and_it_resumes_exactly(tmp_path, monkeypatch):
    settings = config("Breaks", "total_steps=3000", "steps_per_iteration=1000", what="hang", after=1040)
    settings = load_config(settings.model_dump(mode="json"), ["env.kwargs.max_episode_steps=25"])
    (tmp_path / "hangs.yaml").write_text(dump_yaml(settings.model_dump(mode="json")))
    with started([*COMMAND, "train", "hangs.yaml", "--out", "run"], tmp_path) as process:
        wait_for((tmp_path / "fault").exists)
        process.send_signal(signal.SIGTERM)
        status, output = outcome(process)
    assert (status, "Saved at" in output) == (0, True), output
    monkeypatch.setenv("MENDED", "1")
    finish(Trainer.resume(tmp_path / "run"))
    finish(Trainer(settings, tmp_path / "whole"))
    assert progress(tmp_path / "run") == progress(tmp_path / "whole")


def test_an_episode_in_which_mujoco_diverges_is_cut_short(caplog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes a log

    def explode(info):
        if info["episode"].length == 3:
            info["env"].get_sub_environments()[0].unwrapped.point_env.data.qpos[0] = 1e30

    worker = RolloutWorker(
        lambda: make_env("PointMaze_UMaze-v3"), RandomPolicy(), callbacks={"on_episode_step": explode}
    )
    (batch,) = worker.generate_rollouts(2)
    assert batch["truncateds"].tolist() == [False, False, False, True] * 2
    np.testing.assert_equal(batch["new_obs"][3], batch["obs"][3])
    assert ["diverged" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize("repeat", [1, 3])
def test_each_row_of_a_maze_that_moves_its_goal_has_the_goal_that_gave_its_reward(repeat):
    kwargs = {"reset_target": True, "maze_map": [[1] * 4, [1, 0, 0, 1], [1] * 4], "max_episode_steps": 200}
    env = {"id": "PointMaze_UMaze-v3", "kwargs": kwargs, "success": "final_step", "action_repeat": repeat}
    with Trainer(
        load_config({"env": env, "levels": [{"policy": "toys:Straight"}], "rollout_batch_size": 1})
    ) as trainer:
        (batch,) = trainer.worker.generate_rollouts()
        recomputed = trainer.worker.env.reward(batch["new_obs"][:, -2:], batch["goal"])
    assert len(np.unique(batch["goal"], axis=0)) > 2
    assert (recomputed == 0).tolist() == batch["success"].tolist()


@given(
    st.sampled_from(["float16", "float32", "float64", "int64", "uint8"]),
    st.floats(0, 100),
    st.floats(1, 100),
    st.sampled_from([-1.0, 1.0]) | st.floats(-1, 1),
)
def test_actions_lie_within_their_box(dtype, low, width, unit):
    box = spaces.Box(np.full(1, low).astype(dtype), np.full(1, low + width).astype(dtype), dtype=dtype)
    actions = describe_spaces(box, box).actions
    action = actions.for_simulator(actions.from_unit(np.float32([unit])))
    assert box.contains(action)
    exact = (float(box.low[0]) * (1 - unit) + float(box.high[0]) * (1 + unit)) / 2
    assert abs(float(action[0]) - exact) <= (0.1 if "float" in dtype else 0.501)
