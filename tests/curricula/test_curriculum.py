import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import Straight, plane

from hrl_rollout import Batch, GoalGroup, GoalSpace, RolloutWorker
from hrl_rollout.core.errors import UserError
from hrl_rollout.curricula.samplers import (
    LearningProgressCurriculum,
    TargetSuccessCurriculum,
    as_curriculum,
    mask_probabilities,
)


def bound(curriculum, *group_sizes, metric="euclidean"):
    dims = np.split(np.arange(size := sum(group_sizes)), np.cumsum(group_sizes)[:-1])
    groups = [
        GoalGroup(dims=each.tolist(), tolerance=0.5, metric=metric if len(each) == 4 else "euclidean") for each in dims
    ]
    curriculum.bind(GoalSpace(dims=range(size), low=[0] * size, high=[1] * size, groups=groups))
    return curriculum


def frequencies(curriculum, draws=4000):
    rng = np.random.default_rng(0)
    codes = [curriculum.draw(rng) @ 2 ** np.arange(curriculum.n_units) for _ in range(draws)]
    return np.bincount(codes, minlength=2**curriculum.n_units) / draws


def test_probabilities_match_values_worked_out_by_hand():
    # Estimates 0.8, 0.5 and 0.4 against a target of 0.5 give weights 0.7², 1² and 0.9².
    np.testing.assert_allclose(mask_probabilities(np.array([0.8, 0.5]), 0.5, 2), np.array([0, 0.49, 1, 0.81]) / 2.3)


@pytest.mark.parametrize(("rates", "target", "sharpness"), [([0.8, 0.1], 0.5, 0), ([0, 0], 1, 4)])
def test_no_sharpness_or_no_weight_is_uniform(rates, target, sharpness):
    np.testing.assert_allclose(mask_probabilities(np.array(rates), target, sharpness), [0, 1 / 3, 1 / 3, 1 / 3])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=6), st.floats(0, 1), st.floats(0, 64))
def test_probabilities_are_a_distribution_without_the_empty_mask(rates, target, sharpness):
    probabilities = mask_probabilities(np.array(rates), target, sharpness)
    assert probabilities[0] == 0
    assert probabilities.sum() == pytest.approx(1)


def test_draws_follow_recent_history_and_the_share_of_full_goals():
    curriculum = bound(as_curriculum("stochastic3_50_20_2_10"), 2)
    curriculum.update(np.zeros((30, 2), bool))  # too old to count
    curriculum.update(np.arange(10)[:, None] < [8, 5])
    expected = 0.8 * np.array([0, 0.49, 1, 0.81]) / 2.3 + [0, 0, 0, 0.2]
    np.testing.assert_allclose(frequencies(curriculum), expected, atol=0.02)


def test_without_history_the_full_goal_is_on_target():
    # Each rate is √0.25, so the estimates are 0.5, 0.5 and 0.25.
    expected = np.array([0, 0.75, 0.75, 1]) / 2.5
    np.testing.assert_allclose(frequencies(bound(as_curriculum("stochastic3_25_0_1_10"), 2)), expected, atol=0.02)


def test_units_are_dimensions_or_groups_and_a_quaternion_is_one():
    assert bound(TargetSuccessCurriculum(), 3, 4, metric="quaternion").n_units == 4
    grouped = bound(TargetSuccessCurriculum("groups"), 3, 3)
    masks = {tuple(grouped.draw_mask(np.random.default_rng(seed))) for seed in range(50)}
    assert masks == {(1, 1, 1, 0, 0, 0), (0, 0, 0, 1, 1, 1), (1, 1, 1, 1, 1, 1)}


def test_too_many_units_suggest_groups():
    with pytest.raises(UserError, match=r"curriculum\.units=groups"):
        bound(TargetSuccessCurriculum(), 23)


def test_learning_progress_favours_the_unit_that_is_changing():
    curriculum = bound(LearningProgressCurriculum(floor=0.25), 3)
    curriculum.update(np.arange(40)[:, None] >= [0, 20, 40])  # mastered, improving, hopeless
    rng = np.random.default_rng(0)
    np.testing.assert_allclose(np.mean([curriculum.draw(rng) for _ in range(2000)], 0), [0.25, 1, 0.25], atol=0.03)


def masked_worker(**kwargs):
    env = plane(steps=3, start=[0, 0], goal=[2, 30])  # the second dimension is out of reach
    return RolloutWorker(env, Straight(), rollout_batch_size=24, curriculum="stochastic3_50_0_0_10", **kwargs)


def test_masks_reach_the_input_and_masked_success_but_not_the_environments():
    worker = masked_worker()
    (batch,) = worker.generate_rollouts()
    assert (batch["goal"] == [2, 30]).all()
    assert (batch["actions"][~batch["mask"]] == 0).all()  # the policy saw those dimensions as met
    last = batch.take(batch["ending"] > 0)
    assert last["reached"].tolist() == (~last["mask"][:, 1]).tolist()
    assert worker.logs()["train/success_rate"] == 0 < worker.logs()["train/masked_success_rate"]
    assert (worker.env.envs[0].unwrapped.target == [2, 30]).all()


def test_evaluation_and_probes_are_never_masked():
    assert masked_worker(exploit=True).generate_rollouts()[0]["mask"].all()
    worker = masked_worker()
    (probe,) = worker.generate_rollouts(probe=True)
    assert probe["mask"].all()
    assert worker.curriculum.units_met(probe).tolist() == [[True, False]] * 24


def test_a_mask_that_switches_is_counted_by_decisions_and_judged_where_it_last_counted():
    # Unit 0 is met with the second decision and lost later. Unit 1 counts from the third. So it does in episode two.
    mask, places = np.bool_([[1, 0], [1, 0], [0, 1], [0, 1], [0, 1], [0, 1]]), [[9, 0], [0, 0], *[[9, 9]] * 3, [0, 0]]
    columns = {"mask": mask, "new_obs": np.float32(places), "goal": np.zeros((6, 2), np.float32)}
    batch = Batch(columns | {"t": np.array([0, 1, 2, 3, 4, 0]), "ending": np.array([0, 0, 0, 0, 1, 1])})
    assert bound(TargetSuccessCurriculum(), 2).take_in(batch, probe=False, rates_from_training=True) == [
        {"unit_drawn/0": 0.4, "unit_drawn/1": 0.6},
        {"unit_drawn/0": 0, "unit_drawn/1": 1},
        {"unit_success/0": 1, "unit_success/1": 0},
        {"unit_success/1": 1},
    ]


def test_units_are_named_by_their_dimensions():
    names = bound(TargetSuccessCurriculum("groups"), 1, 2, 3).unit_names
    assert names == ["dimension 0", "dimensions 1, 2", "dimensions 3 to 5"]


def test_rates_from_training_count_each_unit_only_where_it_was_unmasked():
    curriculum = bound(TargetSuccessCurriculum(history_len=3), 2)
    curriculum.update_where(np.bool_([[1, 1], [0, 1]]), np.bool_([[1, 0], [1, 1]]))
    assert curriculum.history.T.tolist() == [[1, 0], [0, 1]]
    curriculum.update_where(np.bool_([[1, 0], [1, 0]]), np.bool_([[1, 0], [1, 0]]))
    assert curriculum.history.T.tolist() == [[0, 1, 1], [0, 0, 1]]
