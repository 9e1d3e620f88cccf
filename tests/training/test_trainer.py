import csv
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny_runs import finish, tiny
from toys import Straight, plane, plane_config

import hrl_rollout
from hrl_rollout import Callbacks, Decision, Trainer, check_train_results, load_config
from hrl_rollout.core.errors import RunError, UserError
from hrl_rollout.core.runtime.packing import pack
from hrl_rollout.training.evaluation import evaluate
from hrl_rollout.training.standings import Standings

SMALL = {"options": {"hidden": [16]}, "learner": {"batch_size": 32, "updates_per_step": 0.2}}


def train(config, out=None, overrides=()):
    with Trainer(load_config(config, overrides), out) as trainer:
        results = []
        while not trainer.done:
            results.append(trainer.train())
    return trainer, results


def table(run, without=("wall_s", "time/")):
    with (run / "progress.csv").open() as file:
        return [{k: v for k, v in row.items() if not k.startswith(without)} for row in csv.DictReader(file)]


@pytest.fixture(scope="module")
def hierarchy(tmp_path_factory):
    """A short run with every source of randomness switched on."""
    run = tmp_path_factory.mktemp("hierarchy")
    levels = {"policy": "landmarks"}, SMALL | {"horizon": 4}
    config = plane_config(*levels, total_steps=600, curriculum_sampling="stochastic3_40_10_4_20", obs_noise_coeff=0.01)
    return run, *train(config, run)


@pytest.mark.parametrize(
    "convention",
    [{}, {"unit": 1e-4, "bounds": [10, 500], "rewards": [0, 1], "terminates": True, "reuses_arrays": True}],
)
def test_her_learns_a_users_environment(convention, tmp_path):
    train("her", tmp_path, {"env.id": "toys:Plane-v0", "env.kwargs": convention, "total_steps": 4000})
    assert evaluate(tmp_path)["success_rate"] >= 0.95

    agent, env, successes = hrl_rollout.load(tmp_path), plane(**convention)(), 0
    for seed in range(20):
        (observation, _), ended = env.reset(seed=seed), False
        agent.reset(seed=seed)
        while not ended:
            observation, _, terminated, truncated, info = env.step(agent.act(observation))
            ended = terminated or truncated
        successes += info["is_success"]
    assert successes >= 18


def test_the_saved_config_repeats_the_run(hierarchy, tmp_path):
    run = hierarchy[0]
    train(run / "config.yaml", tmp_path)
    assert table(tmp_path) == table(run)


def test_the_seed_changes_what_is_learned_and_evaluating_and_logging_do_not():
    def learned(*overrides):
        return pack(finish(Trainer(tiny("hierarchy", ["total_steps=160", *overrides]))).worker.get_weights())

    assert learned("evaluation={episodes: 1, every: 3}", "steps_per_iteration=30") == learned() != learned("seed=1")


def test_the_log_has_every_level_and_the_curriculum(hierarchy):
    last = table(hierarchy[0])[-1]
    wanted = "test/subgoals_given test_1/mean_Q train_1/q_loss train_1/pi_loss train/unit_success/1 train/unit_drawn/1"
    assert all(np.isfinite(float(last[name])) for name in wanted.split())
    assert last["train_1/steps"] == last["env_steps"]  # probes count, evaluation does not
    assert "test/masked_success_rate" not in last


def test_the_result_is_measured(hierarchy):
    _, trainer, results = hierarchy
    result = check_train_results(results[-1])
    stepped = sum(env.unwrapped.steps_taken for env in trainer.worker.env.get_sub_environments())
    with Trainer(trainer.config) as fresh:  # it has made its checks
        stepped -= sum(env.unwrapped.steps_taken for env in fresh.worker.env.get_sub_environments())
    assert result["timesteps_total"] == result["agent_timesteps_total"] == stepped
    assert result["episodes_total"] == stepped // 20 == len(result["hist_stats"]["episode_reward"])
    assert result["episode_reward_mean"] == pytest.approx(np.mean(result["hist_stats"]["episode_reward"]))
    assert result["info"]["learner"]["level_1"]["td_error"].shape == (32,)
    assert result["info"]["num_env_steps_trained"] == 32 * trainer.loop.levels[1].learner.optimizer.step > 0
    assert sum(each["time_this_iter_s"] for each in results) == pytest.approx(result["time_total_s"], rel=0.05)


def test_check_train_results_can_fail(hierarchy):
    result = hierarchy[2][-1]
    with pytest.raises(AssertionError, match="lacks timers"):
        check_train_results({key: value for key, value in result.items() if key != "timers"})
    info = {"num_env_steps_trained": 1, "learner": {"p": {"learner_stats": {"max_q": np.zeros(2)}}}}
    with pytest.raises(AssertionError, match="max_q of policy 'p' must be a scalar"):
        check_train_results(result | {"info": info})


def test_loading_and_evaluating_need_no_tensorflow_or_mpi(hierarchy):
    code = (
        "import sys, hrl_rollout; from hrl_rollout.training.evaluation import evaluate;"
        "hrl_rollout.load(sys.argv[1]); evaluate(sys.argv[1], 2); print({'tensorflow', 'mpi4py'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, hierarchy[0]], text=True) == "set()\n"


class Late(Callbacks):
    def on_episode_end(self, *, episode, **_):
        if episode.episode_id >= 8:
            episode.custom_metrics["late"] = 7


def test_a_metric_first_set_in_iteration_3_reaches_result_csv_and_tensorboard(tmp_path):
    config = plane_config(total_steps=240, steps_per_iteration=80, callbacks=f"{__name__}:Late")
    _, results = train(config, tmp_path)
    assert [result["custom_metrics"].get("late_mean") for result in results] == [None, None, 7]
    assert [row["train/custom/late"] for row in table(tmp_path)] == ["", "", "7"]
    scalars = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("train/custom/late")
    assert [(scalar.step, scalar.value) for scalar in scalars] == [(240, 7)]


def test_success_is_confirmed_on_100_episodes_before_it_stops_a_run():
    _, (result,) = train(plane_config({"policy": "toys:Straight"}, stop_at_success=0.9))
    assert result["metrics"]["test/rollouts"] == 100


class Fading(Straight):
    """Succeeds in as many episodes as each test allows it, and stands still in the others."""

    left = 0

    def act(self, situation):
        for episode in situation.episodes:
            if not episode.length:
                episode.user_data["tries"], Fading.left = Fading.left > 0, Fading.left - 1
        tries = np.array([[episode.user_data["tries"]] for episode in situation.episodes])
        return Decision(super().act(situation).actions * tries)


@pytest.mark.parametrize(
    ("successes", "to_beat", "episodes", "rate"),
    [(20, 0.95, 32, 20 / 32), (20, 0.5, 72, 20 / 72), (20, 0, 100, 0.2), (90, 1, 100, 0.9)],
)
def test_a_test_ends_once_it_can_neither_stop_the_run_nor_be_the_best(successes, to_beat, episodes, rate):
    env = {"id": "toys:Plane-v0", "kwargs": {"start": [0, 0], "goal": [2, 2]}}
    config = plane_config({"policy": f"{__name__}:Fading"}, env=env, stop_at_success=0.9)
    with Trainer(load_config(config)) as trainer:
        Fading.left = successes
        logs = trainer.evaluator.test(1, to_beat)
    assert (logs["test/rollouts"], logs["test/success_rate"]) == (episodes, pytest.approx(rate))


class Poisoned(gymnasium.RewardWrapper):
    steps = 0

    def reward(self, reward):
        self.steps += 1
        return np.nan if self.steps > 350 else reward  # the checks take some 100, and an iteration 200


def poisoned_pendulum():
    return Poisoned(gymnasium.make("Pendulum-v1"))


def test_nan_in_a_loss_stops_the_run_and_leaves_the_checkpoint_whole(tmp_path):
    level = SMALL | {"replay": {"relabel": {"real": 1}}}
    config = plane_config(level, env={"factory": f"{__name__}:poisoned_pendulum"}, rollout_batch_size=1)
    with pytest.raises(RunError, match=r"NaN or infinity in .*q_loss.* of level 0"):
        train(config, tmp_path)
    with Trainer.resume(tmp_path) as resumed:
        assert resumed.iteration == 1
        assert np.isfinite(resumed.worker.policy.weights["critic"]).all()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"env.id": "Pendulum-v1"}, "Hindsight needs goals"),
        ({"env.id": "BitFlip-v0"}, "q-network"),
        ({"levels.0.replay.capacity": 1e12}, "Lower replay.capacity"),
        ({"levels.0.options.hidden": [1e5, 1e5]}, "Make `hidden` smaller"),
        ({"levels.0.goal.low": [0]}, r"levels\.0\.goal: low and high need 2 values"),
        ({"levels": [{"policy": "landmarks"}]}, "needs a level below"),
        ({"env.kwargs.colour": "red"}, "does not accept these env.kwargs"),
    ],
)
def test_what_cannot_work_is_refused_and_leaves_nothing(overrides, message, tmp_path):
    with pytest.raises(UserError, match=message):
        train(plane_config({}), tmp_path / "run", overrides)
    assert not list(tmp_path.iterdir())


def test_a_learned_parent_over_a_frozen_child_under_landmarks(tmp_path):
    child = {"learner": {"updates_per_step": 0.5, "tau": 0.05, "action_l2": 0.1}}
    first, _ = train(plane_config(child, total_steps=3000, steps_per_iteration=3000), tmp_path / "child")
    parent = {"horizon": 4, "options": {"subgoal_reach": [3, 3]}, "learner": {"tau": 0.05, "action_l2": 0}}
    frozen = {"horizon": 4, "frozen": True, "init_from": {"run": str(tmp_path / "child"), "level": 0}}
    config = plane_config({"policy": "landmarks"}, parent, frozen, total_steps=5000, steps_per_iteration=5000)
    second, _ = train(config, tmp_path / "all", {"env.kwargs.terminates": True})
    np.testing.assert_equal(second.policies["level_2"].get_state(), first.worker.policy.get_state())
    scores = evaluate(tmp_path / "all")
    assert scores["success_rate"] >= 0.9
    assert scores["test_1/success_rate"] >= 0.7


@pytest.mark.parametrize(
    ("successes", "ends_at"),
    [([0.0] * 20, None), ([0.2, 0.6] + [0.94] * 18, 8), (np.linspace(0.5, 0.95, 20), None)],
    ids=["nothing learned yet", "level", "still rising"],
)
def test_patience_ends_a_run_that_has_levelled_off(successes, ends_at):
    standings = Standings(has_goals=True, patience=3)
    ends = [standings.enter({"test/success_rate": each}, False)[1] for each in successes]
    assert (ends.index(True) + 1 if any(ends) else None) == ends_at
