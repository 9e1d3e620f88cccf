"""Relabelling, and the replay faults that users of other libraries report."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hrl_rollout import Batch, GoalGroup, GoalSpace
from hrl_rollout.replay.replay import Replay
from hrl_rollout.replay.scoring import Rules
from hrl_rollout.replay.settings import ReplaySettings
from hrl_rollout.replay.shaping import shaping_terms

# A state is (episode, time), and the goal of episode e is (e, −1), so every value tells where it came from.
SPACE = GoalSpace(dims=(0, 1), low=(0, 0), high=(9, 9), groups=[GoalGroup(dims=(0, 1), tolerance=0.1)])


def episode(number, length, mask=(True, True), terminated=False, success=False, speed=1):
    t, no = np.arange(length), np.zeros(length, bool)
    states = np.stack([np.full(length + 1, number), speed * np.arange(length + 1)], 1).astype(np.float32)
    return Batch(
        {"obs": states[:-1], "new_obs": states[1:], "t": t, "actions": np.zeros((length, 1)), "rewards": -1.0 + no}
        | {"goal": np.tile(np.float32([number, -1]), (length, 1)), "mask": np.tile(mask, (length, 1))}
        | {"terminateds": (t == length - 1) & terminated, "success": (t == length - 1) & success}
        | {"tested": no, "child_reached": no, "child_ending": 0 * t}
    )


def rows(episodes, relabel, ends_on_arrival=False, count=2000, tilt=None, **settings):
    settings = ReplaySettings(relabel=relabel, **settings)
    policy = SimpleNamespace(options=SimpleNamespace(body_frame=SimpleNamespace(tilt=tilt)), child_policy=None)
    replay = Replay(settings, Rules(SPACE, 0.5, ends_on_arrival, 7, tuple(shaping_terms(settings, policy))))
    for each in episodes:
        replay.add(each)
    sampled = replay.sample(1, count, np.random.default_rng(0))
    return type(sampled)(*(column[0] for column in sampled))


def pairs(sampled):
    """(time of the row, time of its goal)."""
    return set(zip(sampled.state[:, 1].tolist(), sampled.goal[:, 1].tolist(), strict=True))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("real", {(0, -1), (1, -1), (2, -1)}),
        ("future", {(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)}),
        ("final", {(0, 3), (1, 3), (2, 3)}),
        ("episode", {(t, g) for t in (0, 1, 2) for g in (1, 2, 3)}),
    ],
)
def test_sources_within_an_episode(source, expected):
    sampled = rows([episode(0, 3), episode(1, 3)], {source: 1})
    assert pairs(sampled) == expected
    assert (sampled.goal[:, 0] == sampled.state[:, 0]).all()


@pytest.mark.parametrize(("source", "times"), [("actual", {-1}), ("achieved", {1, 2, 3})])
def test_sources_across_episodes(source, times):
    sampled = rows([episode(0, 3), episode(1, 3)], {source: 1})
    assert set(sampled.goal[:, 1]) == times
    assert (sampled.goal[:, 0] != sampled.state[:, 0]).mean() == pytest.approx(0.5, abs=0.05)


def test_the_source_is_drawn_per_row():
    assert (rows([episode(0, 3)], {"real": 1, "future": 4}).goal[:, 1] < 0).mean() == pytest.approx(0.2, abs=0.03)


@given(
    st.lists(st.integers(1, 9), min_size=1, max_size=12),
    st.integers(1, 25),
    st.sampled_from(["future", "final", "episode"]),
)
def test_goals_stay_in_their_episode_however_the_buffer_wraps(lengths, capacity, source):
    sampled = rows([episode(*each) for each in enumerate(lengths)], {source: 1}, capacity=capacity, count=400)
    assert (sampled.goal[:, 0] == sampled.state[:, 0]).all()
    assert (sampled.next_state - sampled.state == [0, 1]).all()
    assert source == "episode" or (sampled.goal[:, 1] > sampled.state[:, 1]).all()
    kept = [(number, t) for number, length in enumerate(lengths) for t in range(length)][-capacity:]
    assert set(map(tuple, sampled.state.tolist())) == set(kept)


@pytest.mark.parametrize("absorbing", [True, False])
@pytest.mark.parametrize("ends_on_arrival", [True, False])
def test_reward_and_termination_are_recomputed_and_a_time_limit_is_not_terminal(ends_on_arrival, absorbing):
    sampled = rows([episode(0, 3)], {"real": 1, "future": 1}, ends_on_arrival, absorbing_goal=absorbing)
    met = (sampled.goal == sampled.next_state).all(1)
    assert (sampled.reward == met - 1.0).all()
    assert (sampled.discount == np.where(met & (ends_on_arrival or absorbing), 0, 0.5)).all()


def test_the_done_flag_of_a_success_does_not_outlive_its_goal():
    sampled = rows([episode(0, 3, terminated=True, success=True)], {"episode": 1}, ends_on_arrival=True)
    last = sampled.state[:, 1] == 2
    assert (sampled.discount[last] == np.where(sampled.goal[last, 1] == 3, 0, 0.5)).all()


def test_dying_is_terminal_for_every_goal_and_no_way_out():
    sampled = rows([episode(0, 1, terminated=True)], {"real": 1})
    assert (set(sampled.reward), set(sampled.discount)) == ({-7}, {0})


def test_relabelling_keeps_the_mask_and_leaks_no_next_state():
    sampled = rows([episode(0, 3, mask=(True, False)), episode(1, 3, mask=(True, False))], {"achieved": 1})
    assert (sampled.goal[:, 1] == sampled.state[:, 1]).all()
    assert (sampled.next_goal[:, 1] == sampled.next_state[:, 1]).all()
    assert (sampled.reward == np.where(sampled.goal[:, 0] == sampled.state[:, 0], 0, -1)).all()


def test_episodes_that_moved_are_favoured_only_while_they_are_kept():
    episodes = [episode(0, 2), *(episode(1, 2, speed=0) for _ in range(9))]
    assert (rows(episodes, {"real": 1}, moved_share=0.5).state[:, 0] == 0).mean() == pytest.approx(0.55, abs=0.04)
    assert (rows(episodes, {"real": 1}, moved_share=0.5, capacity=18).state[:, 0] == 1).all()


def test_learning_waits_for_an_episode_and_the_warm_up():
    for warm_up, expected in ((0, [False, True, True]), (4, [False, False, True])):
        replay, ready = Replay(ReplaySettings(warm_up=warm_up), Rules(SPACE, 0.5, False)), []
        for number in range(3):
            ready.append(replay.ready)
            replay.add(episode(number, 3))
        assert ready == expected


@pytest.mark.parametrize(("moved_dims", "bonus"), [(None, 0.25), ([1], 0.25), ([0], 0)])
def test_the_motion_bonus_softens_a_miss_at_steps_that_move_the_goal(moved_dims, bonus):
    episodes = [episode(0, 3), episode(1, 3, speed=0)]
    sampled = rows(episodes, {"real": 1, "future": 1}, motion_bonus=0.25, moved_dims=moved_dims)
    assert set(sampled.reward[sampled.state[:, 0] == 0]) == {0, bonus - 1}
    assert set(sampled.reward[sampled.state[:, 0] == 1]) == {0, -1}


@pytest.mark.parametrize(("over", "reward"), [(8, -0.75), (2, -1)])
def test_the_motion_bonus_fades(over, reward):
    assert set(rows([episode(0, 4)], {"real": 1}, motion_bonus=0.5, motion_bonus_rows=over).reward) == {reward}


def test_partial_credit_replaces_the_motion_bonus_where_the_moved_dims_are_met():
    sampled = rows(
        [episode(0, 3), episode(1, 3)], {"achieved": 1}, moved_dims=[1], motion_bonus=0.25, partial_credit=0.5
    )
    same_episode, same_time = (sampled.next_state == sampled.goal).T
    assert set(sampled.reward[same_episode & same_time]) == {0}
    assert set(sampled.reward[~same_episode & same_time]) == {-0.5}
    assert set(sampled.reward[~same_time]) == {-0.75}


@pytest.mark.parametrize(("bonus", "closer", "away"), [(0.025, -0.75, -1.25), (0.5, -0.01, -6)])
def test_the_progress_bonus_follows_the_distance_and_never_makes_a_miss_free(bonus, closer, away):
    sampled = rows([episode(0, 4)], {"episode": 1}, progress_bonus=bonus)  # each step is ten tolerances long
    ahead = sampled.goal[:, 1] - sampled.next_state[:, 1]
    for where, reward in ((ahead > 0, closer), (ahead == 0, 0), (ahead < 0, away)):
        assert np.unique(sampled.reward[where]) == pytest.approx([reward])


@pytest.mark.parametrize(
    "bonus", [{"progress_bonus": 0.025}, {"motion_bonus": 0.5}, {"partial_credit": 0.5, "moved_dims": [1]}]
)
def test_a_masked_dimension_earns_no_bonus(bonus):
    episodes = [episode(number, 3, mask=(True, False)) for number in (0, 1)]  # only the masked dimension moves
    sampled = rows(episodes, {"achieved": 1}, **bonus)
    assert set(sampled.reward[sampled.goal[:, 0] != sampled.state[:, 0]]) == {-1}


def test_a_miss_costs_more_by_the_tilt_that_it_ends_in():
    sampled = rows([episode(0, 2)], {"final": 1}, tilt=lambda state: state[..., 1] / 4, tilt_cost=2)
    assert set(zip(sampled.state[:, 1], sampled.reward, strict=True)) == {(0, -1.5), (1, 0)}


def test_moving_only_in_a_masked_dimension_is_not_favoured():
    sampled = rows([episode(0, 2), episode(1, 2, mask=(True, False))], {"real": 1}, moved_share=1)
    assert (sampled.state[:, 0] == 0).all()
