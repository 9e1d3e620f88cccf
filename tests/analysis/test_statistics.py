import math

import numpy as np
import pytest
from made_runs import make_run

from hrl_rollout import report
from hrl_rollout.analysis.reports.groups import group_runs
from hrl_rollout.analysis.reports.tables import group_row
from hrl_rollout.analysis.runs import find_runs
from hrl_rollout.analysis.statistics import curve, estimate, first_reaching, iqm


@pytest.mark.parametrize(
    ("values", "expected"),
    [([1, 2, 6], 3), ([100, 1, 2, 4], 3), ([0, 1, 2, 6, 50], 3), ([-9, 0, 1, 2, 3, 10, 20, 99], 4)],
)
def test_iqm_drops_a_quarter_at_each_end(values, expected):
    assert iqm(np.array(values, float)) == pytest.approx(expected)


def test_the_interval_is_that_of_the_exact_bootstrap():
    # A resample of [0, 0, 0, 1] has k ones, k ~ Binomial(4, 1/4), and its IQM is 0, 0, 0.5, 1, 1 for k = 0 to 4.
    # P(k ≥ 3) = 13/256 = 5.1% is over the 2.5% that the interval leaves out.
    assert estimate(np.array([0.0, 0, 0, 1])) == (0, 0, 1)
    # One in five: the IQM is 0, 0, 1/3, 2/3, 1, 1. P(k ≥ 4) = 0.7% is under 2.5%, and P(k ≥ 3) = 5.8% is over.
    assert estimate(np.array([0.0, 0, 1, 0, 0])) == pytest.approx((0, 0, 2 / 3))


def test_the_interval_repeats_whatever_the_order_of_runs():
    values = np.random.default_rng(0).random(9)
    assert estimate(values) == estimate(values[::-1])


def test_runs_that_all_succeed_are_as_sure_as_their_episodes_allow(tmp_path):
    for seed in range(5):
        make_run(tmp_path / str(seed), [1, 1, 1], more={"test/rollouts": 20}, seed=seed)
    plots = report(tmp_path, tmp_path / "page.html", metrics="test/success_rate")
    assert "96% to 100%" in (tmp_path / "page.html").read_text()
    points = np.genfromtxt(plots / "test-success_rate.csv", delimiter=",", names=True)
    assert points["low"] == pytest.approx([100 / (100 + 1.96**2)] * 3, abs=1e-5)


def test_one_run_has_no_interval():
    np.testing.assert_equal(estimate(np.array([0.4])), (0.4, np.nan, np.nan))


def test_a_solved_run_is_held_and_an_unfinished_one_drops_out():
    whole, solved, unfinished = ([10, 20, 40], [0, 0.3, 0.5]), ([10, 20], [0.3, 1]), ([5, 30], [0, 0.5])
    series = [tuple(map(np.array, run)) for run in (whole, solved, unfinished, ([], []))]
    x, y, runs = curve(series, [True, True, False, False])
    assert (x.tolist(), runs.tolist()) == ([10, 20, 30, 40], [3, 3, 3, 2])
    assert y.value == pytest.approx([(0 + 0.3 + 0.1) / 3, (0.3 + 1 + 0.3) / 3, (0.4 + 1 + 0.5) / 3, (0.5 + 1) / 2])
    assert (y.low[-1], y.high[-1]) == (0.5, 1)


def test_the_first_crossing_counts():
    x, y = np.array([1, 2, 3, 4.0]), np.array([0.5, 0.9, 0.2, 1])
    assert [first_reaching(x, y, threshold) for threshold in (0.9, 1, 1.1)] == [2, 4, math.inf]


def test_runs_that_never_arrive_count_as_the_slowest(tmp_path):
    for seed, success in enumerate([[1, 1, 1], [0, "", 0.9], [0, 0, 0.2]]):
        make_run(tmp_path / str(seed), success, seed=seed)
    (group,) = group_runs(find_runs([tmp_path]))
    row = group_row(group, 0.9)
    assert (row["reached"], row["steps_to_threshold"], row["seconds_to_threshold"]) == (2, 300, 6)
    assert row["last_test"] == pytest.approx(0.7)
    assert group_row(group, 1)["steps_to_threshold"] == math.inf
