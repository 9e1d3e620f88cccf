"""The exact rows that three levels learn from, on a line where every move is scripted.

top     0 ──(subgoal 9)──▶ 2                      ──(subgoal 3)──▶ 3
middle  0 ─(1)▶ 1 ─(6)▶ 2, exhausted              2 ─(8)▶ 3, its own goal
bottom  0 ▶ 1   1 ▶ 2 ▶ 2, exhausted              2 ▶ 3, interrupted
"""

import numpy as np
import pytest
from toys import Scripted, plane

from hrl_rollout import RolloutWorker
from hrl_rollout.config.models import LevelSettings
from hrl_rollout.core.learner import LearnerSettings
from hrl_rollout.training.level_trainer import LevelTrainer


def learned_rows(test_subgoal_perc, relabel):
    """Per level, the distinct (position, goal, action, reward, discount) with how often each is drawn."""
    bottom = Scripted([1, 1, 0, 1], horizon=2)
    middle = Scripted([1, 6, 8], bottom, horizon=2, test_subgoal_perc=test_subgoal_perc)
    top = Scripted([9, 3], middle, horizon=2, test_subgoal_perc=test_subgoal_perc)
    worker = RolloutWorker(plane(size=1, start=[0], goal=[20], terminates=True), top)
    level = LevelSettings(learner=LearnerSettings(gamma=0.5), replay={"relabel": relabel, "capacity": 99})
    tables = []
    for h_level, (policy, batch) in enumerate(zip(top.levels(), worker.generate_rollouts(), strict=True)):
        replay = LevelTrainer(
            "", h_level, level, policy, worker.levels()[-1].env.reward if h_level == 0 else None
        ).replay
        replay.add(batch)
        rows = replay.sample(1, 3000, np.random.default_rng(0))
        table = np.column_stack([rows.state[0, :, 0], rows.goal[0], rows.action[0], rows.reward[0], rows.discount[0]])
        distinct, counts = np.unique(table, axis=0, return_counts=True)
        tables.append(dict(zip(map(tuple, distinct.tolist()), counts / 3000, strict=True)))
    return tables


def test_tested_subgoals_add_a_penalty_row_unless_the_child_was_interrupted():
    top, middle, bottom = learned_rows(1.0, {"real": 1})
    assert set(top) == {
        (0, 20, 2, -1, 0.5),  # hindsight action: 2 was achieved, in place of 9
        (0, 20, 9, -2, 0),  # the penalty, as an extra row
        (2, 20, 3, -1, 0.5),  # reached; the spent horizon is not terminal
    }
    assert set(middle) == {
        (0, 9, 1, -1, 0.5),
        (1, 9, 2, -1, 0.5),
        (1, 9, 6, -2, 0),
        (2, 3, 3, 0, 0),  # subgoal 8 was missed, but the child was interrupted: no penalty
    }
    assert set(bottom) == {(0, 1, 1, 0, 0), (1, 6, 1, -1, 0.5), (2, 6, 0, -1, 0.5), (2, 8, 1, -1, 0.5)}
    assert list(middle.values()) == pytest.approx([0.25] * 4, abs=0.03)


def test_untested_subgoals_cost_nothing_and_hindsight_goals_apply_on_top():
    top, middle, bottom = learned_rows(0.0, {"final": 1})
    assert set(top) == {(0, 3, 2, -1, 0.5), (2, 3, 3, 0, 0)}
    assert set(middle) == {(0, 2, 1, -1, 0.5), (1, 2, 2, 0, 0), (2, 3, 3, 0, 0)}
    assert set(bottom) == {(0, 1, 1, 0, 0), (1, 2, 1, 0, 0), (2, 2, 0, 0, 0), (2, 3, 1, 0, 0)}
