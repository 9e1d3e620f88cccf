import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import Straight, plane, three_straight_levels

from hrl_rollout import ActorCriticPolicy, Batch, LandmarkPolicy, RandomPolicy, RolloutWorker
from hrl_rollout.core.environment import Ending
from hrl_rollout.core.episode import episode_seed
from hrl_rollout.core.errors import UserError
from hrl_rollout.rollout.agent import Agent


def random_levels(horizons, **kwargs):
    policy = None
    for horizon in reversed(horizons):
        policy = RandomPolicy(policy, horizon=horizon, **kwargs)
    return policy


def test_three_levels_nest():
    worker = RolloutWorker(plane(size=1, start=[0], goal=[7], terminates=True), three_straight_levels())
    top, middle, bottom = worker.generate_rollouts()
    assert [(level.h_level, level.is_leaf) for level in worker.levels()] == [(0, False), (1, False), (2, True)]
    assert top["actions"].ravel().tolist() == [4, 7]
    assert middle["actions"].ravel().tolist() == [2, 4, 6, 7]
    assert bottom["goal"].ravel().tolist() == [2, 2, 4, 4, 6, 6, 7]
    assert top["steps"].tolist() == [4, 3]
    assert list(worker.subgoals_given_history) == list(worker.subgoals_achieved_history) == [2]
    logs = worker.logs("train")
    assert [logs[f"{label}/rollouts"] for label in ("train", "train_1", "train_2")] == [1, 2, 4]
    assert [logs[f"{label}/success_rate"] for label in ("train", "train_1", "train_2")] == [1, 1, 1]


@given(st.lists(st.integers(1, 4), max_size=3), st.integers(1, 4), st.integers(0, 99), st.booleans())
def test_n_slots_equal_n_single_runs(horizons, slots, seed, terminates):
    def rollouts(size):
        policy = random_levels([None, *horizons], test_subgoal_perc=0.5)
        worker = RolloutWorker(plane(size=1, terminates=terminates), policy, rollout_batch_size=size, seed=seed)
        return worker.generate_rollouts(slots)

    for together, alone in zip(rollouts(slots), rollouts(1), strict=True):
        together = together.take(np.argsort(together["env_id"], kind="stable"))
        for column in set(alone) - {"env_id", "eps_id"}:
            np.testing.assert_equal(together[column], alone[column], column)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=3), st.integers(0, 99))
def test_every_level_accounts_for_every_step_and_no_row_spans_a_reset(horizons, seed):
    policy = random_levels([None, *horizons])
    worker = RolloutWorker(plane(size=1, terminates=True), policy, rollout_batch_size=3, seed=seed)
    before = sum(env.unwrapped.steps_taken for env in worker.env.get_sub_environments())
    batches = worker.generate_rollouts(5)
    taken = sum(env.unwrapped.steps_taken for env in worker.env.get_sub_environments()) - before
    for batch, horizon in zip(batches, [20, *horizons], strict=True):
        assert batch["steps"].sum() == taken
        assert batch["t"].max() < horizon
        goes_on = batch["ending"][:-1] == Ending.NONE
        assert goes_on.tolist() == (batch["t"][1:] > 0).tolist()
        np.testing.assert_equal(batch["new_obs"][:-1][goes_on], batch["obs"][1:][goes_on])


def test_exploration_is_per_slot_too():
    def actions(slots):
        worker = RolloutWorker(plane(), ActorCriticPolicy(), rollout_batch_size=slots)
        return worker.generate_rollouts(4)[0]["actions"]

    np.testing.assert_allclose(actions(4), actions(1), atol=1e-4)


def test_exploit_and_the_noise_settings():
    def noise(**kwargs):
        policy = ActorCriticPolicy()
        worker = RolloutWorker(plane(100), policy, rollout_batch_size=8, **kwargs)
        policy.weights["actor"] = 0 * policy.weights["actor"]
        return worker.generate_rollouts()[0]["actions"]

    assert not noise(exploit=True).any()
    assert noise(noise_eps=0.1, random_eps=0).std() == pytest.approx(0.1, rel=0.1)
    uniform = noise(noise_eps=0, random_eps=0.25)
    assert uniform.any(axis=1).mean() == pytest.approx(0.25, abs=0.05)
    assert uniform[uniform != 0].std() == pytest.approx(3**-0.5, rel=0.1)
    assert noise(exploit=True, use_target_net=True).all()


def test_histories_are_bounded_and_q_is_optional():
    for compute_q, entries in ((True, 3), (False, 0)):
        worker = RolloutWorker(plane(), ActorCriticPolicy(), rollout_batch_size=5, history_len=3, compute_Q=compute_q)
        worker.generate_rollouts()
        assert (len(worker.success_history), len(worker.q_history)) == (3, entries)


def test_a_tested_subgoal_is_pursued_without_noise_by_all_below():
    class Telltale(Straight):
        def act(self, situation):
            return super().act(situation)._replace(extras={"explored": situation.explore})

    policy = RandomPolicy(RandomPolicy(Telltale(horizon=1), horizon=1), test_subgoal_perc=0.3)
    top, middle, bottom = RolloutWorker(plane(600), policy).generate_rollouts()
    assert top["tested"].mean() == pytest.approx(0.3, abs=0.06)
    assert top["tested"].tolist() == middle["tested"].tolist() == (~bottom["explored"]).tolist()


@pytest.mark.parametrize("ends_on_arrival", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_an_agent_acts_as_the_nested_workers_do(seed, ends_on_arrival):
    make_env = plane(80, size=1)
    policy = RandomPolicy(RandomPolicy(Straight(horizon=3), horizon=4, ends_on_arrival=ends_on_arrival))
    expected = RolloutWorker(make_env, policy, exploit=True, seed=seed).generate_rollouts()[-1]["actions"]

    env, agent = make_env(), Agent(policy)
    observation, _ = env.reset(seed=episode_seed(seed, 0))
    agent.reset(seed=episode_seed(seed, 0))
    for action in expected:
        assert agent.act(observation) == action
        observation, *_ = env.step(action)


def test_weights_move_between_workers():
    def worker(seed):
        return RolloutWorker(plane(), LandmarkPolicy(ActorCriticPolicy(horizon=5)), exploit=True, seed=seed)

    source, copy = worker(1), worker(2)
    source.policy.observe(source.generate_rollouts())
    copy.set_weights(source.get_weights())
    np.testing.assert_equal(copy.get_weights(), source.get_weights())
    copy.policy.frozen = True
    assert copy.foreach_trainable_policy(lambda policy, name: name) == ["level_1"]


def test_a_policy_that_answers_wrongly_is_told():
    class Wrong(RandomPolicy):
        def act(self, situation):
            return Batch({})

    with pytest.raises(UserError, match=r"Wrong.act must return a Decision whose actions have shape \(1, 2\)"):
        RolloutWorker(plane(), Wrong()).generate_rollouts()
