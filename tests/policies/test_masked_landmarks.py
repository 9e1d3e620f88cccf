"""Children that can only go straight are led round walls, with masks for what a waypoint does not set."""

import gymnasium
import numpy as np
import pytest
from walled import Rink, WalledMagnet

from hrl_rollout import Decision, Policy, RolloutWorker
from hrl_rollout.config.goal_settings import GoalSettings
from hrl_rollout.core.errors import UserError
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.policies.masked_landmarks import ObjectLandmarkPolicy, PositionLandmarkPolicy


class Skater(Policy):
    def act(self, situation):
        offset = situation.goal - situation.achieved
        return Decision((3 * offset[:, :2] + offset[:, 2:]).clip(-1, 1))  # a masked velocity has no offset


class Hand(Policy):
    """Closes a gap with the magnet off, or else carries the last puck that is off its goal."""

    def act(self, situation):
        offsets = (situation.goal - situation.achieved).reshape(len(situation.goal), 2, -1, 2)
        pucks, gaps = offsets[:, 0], offsets[:, 1].sum(1)
        reaching = gaps.any(1, keepdims=True)
        move = np.where(reaching, -gaps, pucks[np.arange(len(pucks)), np.abs(pucks).sum(2).argmax(1)])
        return Decision(np.column_stack([(10 * move).clip(-1, 1), np.where(reaching, -1, 1)]))


def after_exploring(make_env, policy, rounds):
    """Eight test episodes."""
    worker = RolloutWorker(make_env, policy, rollout_batch_size=8)
    for _ in range(rounds):
        policy.observe(worker.generate_rollouts())
    return worker.generate_rollouts(probe=True)


def successes(batch):
    return len(np.unique(batch["eps_id"][batch["success"]]))


def test_a_velocity_counts_in_the_last_subgoal_alone():
    policy = PositionLandmarkPolicy(Skater(horizon=8))
    top, child = after_exploring(lambda: gymnasium.wrappers.TimeLimit(Rink(), 200), policy, rounds=5)
    last = (top["actions"] == top["goal"]).all(1)[top["env_id"].argsort(stable=True)]
    firsts = np.flatnonzero(child["t"] == 0)
    masks = child["mask"][firsts[child["env_id"][firsts].argsort(stable=True)]]
    assert (successes(top), policy.graph.nodes.shape[1]) == (8, 2)
    assert 0 < last.mean() < 0.5
    assert (masks == np.where(last[:, None], True, [True, True, False, False])).all()


@pytest.mark.parametrize("pucks", [1, 2])
def test_the_hand_is_led_round_a_wall_to_each_puck_and_back_with_it(pucks):
    def make_env():
        return gymnasium.wrappers.TimeLimit(WalledMagnet(pucks=pucks), 120 * pucks)

    task, gaps = describe(make_env())[0], GoalSettings(gaps=[(0, 1), (2, 3)][:pucks])
    child = Hand(horizon=6, goal_space=gaps.with_gaps(task.goal_space, (0, 1), task, "goal"))
    top, _ = after_exploring(make_env, ObjectLandmarkPolicy(child), rounds=3)
    assert successes(top) >= 6


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (ObjectLandmarkPolicy(Skater(horizon=8)), "needs a child with the gap"),
        (PositionLandmarkPolicy(Skater(horizon=8), position=[3, 4]), "the goal's 4 dimensions"),
        (PositionLandmarkPolicy(Skater(horizon=8), position=[0, 0]), "once each"),
    ],
)
def test_a_graph_of_what_is_not_there_is_refused(policy, message):
    with pytest.raises(UserError, match=message):
        RolloutWorker(lambda: gymnasium.wrappers.TimeLimit(Rink(), 9), policy)
