import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from hypothesis import given
from hypothesis import strategies as st
from toys import Straight, plane, three_straight_levels

from hrl_rollout import Batch, Callbacks, Decision, Exploration, Policy, RandomPolicy, RolloutWorker
from hrl_rollout.core.errors import UserError
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.pools.pool import EnvPool
from hrl_rollout.replay.replay import Replay
from hrl_rollout.replay.scoring import Rules
from hrl_rollout.replay.settings import ReplaySettings


def cart_pole():
    return gymnasium.make("CartPole-v1")


def assert_episodes_continue(batches):
    """Across batches, each episode's rows count up from 0 and follow on from one another."""
    last = {}
    for batch in batches:
        for episode, t, obs, new_obs in zip(*(batch[name] for name in ("eps_id", "t", "obs", "new_obs")), strict=True):
            before, state = last.get(episode, (-1, obs))
            assert t == before + 1
            assert (state == obs).all()
            last[episode] = t, new_obs


@given(st.integers(1, 30), st.integers(1, 3))
def test_truncated_batches_are_exact_and_continue(fragment, slots):
    worker = RolloutWorker(cart_pole, RandomPolicy(), rollout_batch_size=slots, rollout_fragment_length=fragment)
    batches = [worker.sample() for _ in range(3)]
    assert {(batch.count, batch.env_steps(), batch.agent_steps()) for batch in batches} == {(fragment * slots,) * 3}
    assert_episodes_continue(batches)


def test_complete_batches_hold_whole_episodes():
    worker = RolloutWorker(
        cart_pole, RandomPolicy(), rollout_batch_size=2, rollout_fragment_length=50, batch_mode="complete_episodes"
    )
    batch = worker.sample()
    assert batch.count >= 100
    assert (batch["t"] == 0).sum() == batch["terminateds"].sum() == len(batch.summaries)
    assert set(batch["actions"]) == {0, 1}


def test_the_top_of_a_hierarchy_samples_its_own_steps():
    worker = RolloutWorker(plane(), three_straight_levels(), rollout_batch_size=2, rollout_fragment_length=7)
    batches = [worker.sample() for _ in range(3)]
    assert batches[0].count == 14 < batches[0]["steps"].sum()
    assert_episodes_continue(batches)


def test_discrete_observations_are_one_hot():
    batch = RolloutWorker(lambda: gymnasium.make("FrozenLake-v1"), RandomPolicy()).sample()
    assert batch["obs"].shape == (200, 16)
    assert (batch["obs"][batch["t"] == 0] == np.eye(16)[0]).all()


@pytest.mark.parametrize("mode", [None, *AutoresetMode])
def test_vector_environments_in_every_autoreset_mode(mode):
    def make_env(context):
        if mode is None:
            return gymnasium.make_vec("CartPole-v1", context.num_envs, "vector_entry_point")
        return SyncVectorEnv([cart_pole] * context.num_envs, autoreset_mode=mode)

    worker = RolloutWorker(make_env, RandomPolicy(), rollout_batch_size=3, rollout_fragment_length=40)
    batches = [worker.sample() for _ in range(3)]
    assert [batch.count for batch in batches] == [120] * 3
    assert_episodes_continue(batches)
    (whole,) = worker.generate_rollouts(2)
    assert len(whole.summaries) == 2
    for batch in [*batches, whole]:
        assert (batch["rewards"] == 1).all()  # a restart, which earns 0, is never a row
        assert np.abs(batch["obs"][batch["t"] == 0]).max() <= 0.05
        assert (np.abs(batch["new_obs"][batch["terminateds"], 2]) > 0.2).all()


def test_env_config_and_validate_env():
    seen = []
    RolloutWorker(
        lambda config: gymnasium.make(config["id"]),
        RandomPolicy(),
        rollout_batch_size=2,
        env_config={"id": "CartPole-v1"},
        validate_env=lambda env, context: seen.append((env.spec.id, context.num_envs, context.vector_index)),
    )
    assert seen == [("CartPole-v1", 2, 0), ("CartPole-v1", 2, 1)]


def test_callbacks_run_at_every_level():
    events = []

    class Log(Callbacks):
        def on_episode_start(self, *, episode, **_):
            episode.user_data["positions"] = [episode.last_raw_obs_for()["achieved_goal"]]

        def on_episode_step(self, *, episode, **_):
            episode.user_data["positions"].append(episode.last_raw_obs_for()["achieved_goal"])

        def on_episode_end(self, *, worker, base_env, policies, episode, env_index):
            assert (base_env, policies, env_index) == (worker.env, {"default_policy": worker.policy}, episode.env_id)
            events.append((worker.h_level, np.ravel(episode.user_data["positions"]).tolist()))
            episode.custom_metrics["length"] = episode.length

    env = plane(size=1, start=[0], goal=[3], terminates=True, reuses_arrays=True)
    worker = RolloutWorker(env, three_straight_levels(), callbacks=Log)
    worker.generate_rollouts()
    assert events == [(2, [0, 1, 2]), (2, [2, 3]), (1, [0, 1, 2, 3]), (0, [0, 1, 2, 3])]
    assert worker.logs()["train_2/custom/length"] == 1.5


def test_a_count_in_a_callback_covers_every_step_under_a_hierarchy():
    class Effort(Callbacks):
        def on_episode_step(self, *, episode, **_):
            episode.user_data.setdefault("efforts", []).append(episode.last_info_for()["effort"])

        def on_episode_end(self, *, episode, **_):
            episode.custom_metrics.update(effort=sum(episode.user_data["efforts"]), steps=episode.length)

    env = plane(size=1, start=[0], goal=[7], terminates=True)
    worker = RolloutWorker(env, three_straight_levels(), callbacks=Effort, rollout_batch_size=2)
    worker.generate_rollouts()
    logs = worker.logs()
    assert [logs[f"{label}/custom/effort"] for label in ("train", "train_1", "train_2")] == [7, 7 / 2, 7 / 4]
    assert (logs["train/custom/steps"], logs["train/subgoals_given"]) == (7, 2)


def test_callbacks_hear_of_each_step_of_a_repeated_action():
    heard = []
    task, reward = describe(env := plane(5, size=1, start=[0], goal=[9])())
    pool = EnvPool([env], (task.model_copy(update={"action_repeat": 2}), reward))
    callbacks = {"on_episode_step": lambda info: heard.append(info["episode"].last_raw_obs_for()["achieved_goal"][0])}
    RolloutWorker(pool, Straight(Straight(horizon=2), stride=9), callbacks=callbacks).generate_rollouts()
    assert heard == [1, 1, 2, 2, 3, 3, 4, 4, 5, 5]  # at both levels


def test_a_vector_environment_with_a_four_value_step_is_refused():
    class Old(gymnasium.Wrapper):
        def step(self, action):
            return self.env.step(action)[:4]

    with pytest.raises(UserError, match="returns four values"):
        RolloutWorker(lambda: SyncVectorEnv([lambda: Old(cart_pole())] * 2), RandomPolicy()).sample()


def test_callbacks_as_functions_and_exploration_hears_of_starts():
    starts, ends = [], []

    class Listening(Exploration):
        def on_episode_start(self, policy, episode):
            starts.append(episode.episode_id)

    policy = RandomPolicy(exploration=Listening())
    RolloutWorker(cart_pole, policy, callbacks={"on_episode_end": ends.append}).generate_rollouts(3)
    assert starts == [info["episode"].episode_id for info in ends] == [0, 1, 2]
    assert set(ends[0]) == {"env", "policy", "episode"}
    with pytest.raises(UserError, match="Did you mean 'on_episode_end'"):
        RolloutWorker(cart_pole, policy, callbacks={"on_episode_ended": print})


def test_a_policy_may_reuse_its_array():
    class Counting(Policy):
        actions = np.zeros((1, 2), np.float32)

        def act(self, situation):
            self.actions[:] = situation.episodes[0].length / 4
            return Decision(self.actions)

    assert RolloutWorker(plane(3), Counting()).generate_rollouts()[0]["actions"][:, 0].tolist() == [0, 0.25, 0.5]


def test_imagined_rows_reach_replay_unmasked():
    class Dreamer(RandomPolicy):
        def act(self, situation):
            far = Batch({"actions": np.zeros((2, 2), np.float32), "goal": np.full((2, 2), 100, np.float32)})
            situation.episodes[0].add_extra_batch(far, "idle")
            return super().act(situation)

    policies = {"acting": Dreamer(), "idle": RandomPolicy()}
    (rollout,) = RolloutWorker(plane(3), policies, policy_mapping_fn=lambda agent: "acting").generate_rollouts()
    replay = Replay(ReplaySettings(relabel={"real": 1}), Rules(policies["idle"].goal_space, 0.9, True, 10))
    replay.add(rollout.policy_batches["idle"])
    assert (replay.sample(1, 20, np.random.default_rng(0)).reward == -1).all()
