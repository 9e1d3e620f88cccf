"""When a lower level's attempt counts as a success."""

import pytest
from toys import Scripted, plane

from hrl_rollout import RolloutWorker
from hrl_rollout.core.batch import Summary
from hrl_rollout.core.history import History


@pytest.mark.parametrize(
    ("subgoal", "moves", "success", "achieved"),
    [
        (1, [1], True, 1),
        (9, [1, 1, 1, 1], True, 0),
        (9, [1, 1, 1, -1], True, 0),  # 2 nearer, of the 4 that it travelled
        (9, [1, 1, -1, 0.5], False, 0),  # 1.5 of 3.5
        (9, [0.1, 0.1, 0.1, 0.1], False, 0),  # by less than the tolerance of 0.5
        (-9, [1, 1, 1, 1], False, 0),
    ],
)
def test_a_child_succeeds_by_arriving_or_by_headway(subgoal, moves, success, achieved):
    policy = Scripted([subgoal], Scripted(moves, horizon=4), horizon=1)
    worker = RolloutWorker(plane(size=1, start=[0], goal=[20]), policy)
    worker.generate_rollouts(1)
    logs = worker.logs()
    assert logs["train_1/success_rate"] == success
    assert logs["train/subgoals_achieved"] == achieved
    assert logs["train/success_rate"] == 0


def test_the_window_over_a_long_round_is_a_sample_of_all_of_it():
    history, summary = History(4), Summary(1, 0.0, True, True, 0, None, [], {})
    history.record_round([summary] * 9 + [summary._replace(success=False)] * 3)
    assert (history.means(False, False)["success_rate"], history.rollouts) == (0.75, 12)
