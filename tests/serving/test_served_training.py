"""What clients send is what the learner gets, in both inference modes."""

from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from served import LEARNING, OBSERVATION, SPACES, config, play, replay, training_server
from toys import plane

from hrl_rollout import PolicyClient, RolloutWorker, check_train_results, load_config
from hrl_rollout.config.policies import build_policies
from hrl_rollout.core.errors import UserError
from hrl_rollout.envs.pools.pool import EnvPool
from hrl_rollout.serving.trainer import ServedTrainer

both_modes = pytest.mark.parametrize("mode", ["remote", "local"])
HIERARCHY = (
    {"policy": "toys:Straight", "options": {"stride": 3}},
    {"policy": "toys:Straight", "horizon": 2},
)


@both_modes
def test_eight_clients_at_once_lose_no_episode(mode):
    def one_client(number):
        with PolicyClient(server.url, mode) as client:
            for seed in range(3 * number, 3 * number + 3):
                play(client, seed)

    with training_server(config(rollout_batch_size=5)) as server, ThreadPoolExecutor(8) as pool:
        list(pool.map(one_client, range(8)))

    rows, student = replay(server.loop), server.loop.levels[0]
    sent = [plane()().reset(seed=seed)[0]["desired_goal"].astype(np.float32).tolist() for seed in range(24)]
    assert sorted(rows["goal"][rows["t"] == 0].tolist()) == sorted(sent)
    assert rows["t"].tolist() == [0, 1, 2, 3, 4] * 24
    assert student.policy.updates + student.owed == server.loop.env_steps == 120


@both_modes
@pytest.mark.parametrize("repeat", [1, 2])
def test_a_driven_hierarchy_records_what_a_worker_would(mode, repeat):
    settings = config(*HIERARCHY, env={"id": "toys:Plane-v0", "action_repeat": repeat}, test_subgoal_perc=0)
    make_env = plane(7, start=[-4, -4], goal=[3, 1])
    with training_server(settings, learning=False) as server, PolicyClient(server.url, mode) as client:
        play(client, env=make_env())
    server.loop.source.inbox.close()
    [experience] = server.loop.source.inbox.take()

    env = EnvPool([make_env()], (server.loop.source.actor.task, None))
    expected = RolloutWorker(env, build_policies(settings, env.tasks)["default_policy"]).generate_rollouts()
    for got, wanted in zip(experience.levels, expected, strict=True):
        assert set(got) == set(wanted)
        for name in wanted:
            np.testing.assert_array_equal(got[name], wanted[name], name)
        assert got.summaries == wanted.summaries


@both_modes
def test_logged_actions_and_summed_rewards_reach_replay(mode):
    with training_server(config()) as server, PolicyClient(server.url, mode) as client:
        episode = client.start_episode("mine")
        client.log_action(episode, OBSERVATION, np.array([0.5, -1]))
        client.log_returns(episode, 1)
        client.log_returns(episode, 2)
        client.get_action(episode, OBSERVATION)
        client.end_episode(episode, OBSERVATION | {"achieved_goal": [3, 3.4]}, terminated=True)
    rows = replay(server.loop)
    assert rows["actions"].tolist() == [[0.5, -1], [0, 0]]
    assert rows["rewards"].tolist() == [3, 0]
    assert rows["terminateds"].tolist() == rows["success"].tolist() == [False, True]  # judged by the stated tolerance


def test_a_parent_is_not_penalised_for_actions_that_the_caller_chose():
    top = {"policy": "served:Tally", **LEARNING}
    settings = config(top, {"policy": "served:Tally", "horizon": 1}, test_subgoal_perc=1, rollout_batch_size=9)
    away = OBSERVATION | {"achieved_goal": [2, 2]}
    with training_server(settings) as server, PolicyClient(server.url) as client:
        for act in (client.get_action, lambda *both: client.log_action(*both, [1, 1])):
            episode = client.start_episode()
            act(episode, away)
            act(episode, away)
            client.end_episode(episode, away)
    assert replay(server.loop)["penalised"].tolist() == [True, False, False, False]


@both_modes
def test_weights_reach_clients_and_serving_outlasts_the_budget(mode, tmp_path):
    with (
        training_server(config(total_steps=20, steps_per_iteration=10), tmp_path) as server,
        PolicyClient(server.url, mode) as client,
    ):
        assert not play(client, training=False).any()
        for seed in range(4):
            play(client, seed)
        server.running.result()
        client.update_policy_weights()
        np.testing.assert_allclose(play(client), 0.02)
        assert client.status().items() >= {"training": False, "episodes_kept": 4}.items()
    assert [check_train_results(result)["episodes_total"] for result in server.results] == [2, 4]
    assert len((tmp_path / "progress.csv").read_text().splitlines()) == 3


def test_steps_after_arrival_are_answered_but_not_recorded():
    settings = config({"policy": "toys:Straight"}, env={"spaces": SPACES, "success": "arrival"})
    with training_server(settings) as server, PolicyClient(server.url) as client:
        actions = play(client, env=plane(5, start=[0, 0], goal=[2, 0])())
    assert actions[:, 0].tolist() == [1, 1, 0, 0, 0]
    assert server.loop.env_steps == 2
    assert list(server.trainer.worker.success_history) == [1]


@both_modes
def test_landmarks_and_a_curriculum_learn_from_clients(mode):
    levels = {"policy": "landmarks"}, {"policy": "toys:Straight", "horizon": 3}
    settings = config(*levels, curriculum={"name": "stochastic3", "probe_every": 2})
    with training_server(settings) as server, PolicyClient(server.url, mode) as client:
        for seed in range(6):
            play(client, seed, steps=8)
    worker = server.trainer.worker
    assert len(worker.policy.graph.nodes) > 10
    assert len(worker.history.series["unit_success/0"]) == len(worker.history.series["unit_drawn/0"]) == 3


@both_modes
@pytest.mark.parametrize("env_id", ["CartPole-v1", "FrozenLake-v1", "Blackjack-v1", "BitFlip-v0"])
def test_discrete_actions_and_every_kind_of_observation(mode, env_id):
    settings = config({"policy": "random"}, env={"id": env_id}, evaluation={"episodes": 0})
    with training_server(settings) as server, PolicyClient(server.url, mode) as client:
        actions = play(client, env=gymnasium.make(env_id))
    assert actions.dtype.kind == "i"
    assert server.loop.env_steps == len(actions)


def test_with_an_environment_the_server_tests_and_scores_with_it():
    with training_server(config(env={"id": "toys:Plane-v0"}, total_steps=10)) as server:
        with PolicyClient(server.url) as client:
            play(client, 0), play(client, 1)
        server.running.result()
    assert server.results[0]["metrics"]["test/rollouts"] == 20
    assert server.loop.levels[0].rules.task_reward is not None


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["env.id=Missing-v0"], "state env.spaces"),
        (["obs_noise_coeff=0.1"], "obs_noise_coeff=0"),
        (["env.spaces={observation_size: 2, actions: {}}"], "either low and high, or choices"),
        (["env.spaces={observation_size: 2, actions: {choices: 2}, goal: {low: [0], high: [1]}}"], "tolerance"),
    ],
)
def test_a_config_that_cannot_be_served_says_why(overrides, cause):
    with pytest.raises(UserError, match=cause):
        ServedTrainer(load_config("her", overrides))


@both_modes
def test_the_history_has_the_action_that_the_client_took(mode):
    seen = [{"observation": [x, 0], "achieved_goal": [x, 0], "desired_goal": [3, 3]} for x in (0, 1, 1.5)]
    settings = config(env={"spaces": SPACES, "history": 1})
    with training_server(settings) as server, PolicyClient(server.url, mode) as client:
        episode = client.start_episode()
        client.log_action(episode, seen[0], [0.5, -1])
        client.get_action(episode, seen[1])
        client.end_episode(episode, seen[2])
    assert replay(server.loop)["new_obs"][:, 4:].tolist() == [[1, 0, 1, 0, 0.5, -1], [0.5, 0, 0.5, 0, 0, 0]]
