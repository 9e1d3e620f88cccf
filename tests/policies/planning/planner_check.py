"""The planner over the scripted stacker, through the nested workers. This checks the planner; nothing is learned.

PYTHONPATH=tests python tests/policies/planning/planner_check.py [ENV_ID]
"""

import sys

import gymnasium
import numpy as np
from tower_script import scripted_action

from hrl_rollout import Decision, GoalGroup, GoalSpace, PlannerPolicy, Policy, RolloutWorker

THREE_BLOCKS = "TowerBuild-gripper_above-o3-h3-3-v0"


class ScriptedStacker(Policy):
    def act(self, situation):
        blocks = self.goal_space.size // 3 - 1
        rows = zip(situation.state, situation.goal, strict=True)
        return Decision(np.array([scripted_action(state, goal, blocks) for state, goal in rows]))


def gripper_and_blocks(blocks):
    """The subgoal space, read from the observation so that it also suits tasks without a gripper goal."""
    size = 3 * blocks + 3
    groups = [GoalGroup(dims=range(first, first + 3), tolerance=0.025) for first in range(0, size, 3)]
    return GoalSpace(dims=range(size), low=[0] * size, high=[2] * size, groups=groups)


def stacking_worker(env_id, slots=4, parent=PlannerPolicy, **options):
    blocks = int(env_id.split("-")[2][1:])
    policy = parent(ScriptedStacker(horizon=30, goal_space=gripper_and_blocks(blocks)), **options)
    return RolloutWorker(lambda: gymnasium.make(env_id), policy, rollout_batch_size=slots, exploit=True)


def check(env_id, warm_up, episodes):
    worker = stacking_worker(env_id, history_len=episodes)
    planner, cache = worker.policy, worker.policy.plan_cache
    worker.generate_rollouts(warm_up)
    worker.history.clear()
    hits, misses = cache.hits, cache.misses
    rollouts = worker.generate_rollouts(episodes)
    hits, misses = cache.hits - hits, cache.misses - misses
    planner.observe(rollouts)
    worker.close()
    return {
        "success_rate": np.mean([summary.success for summary in rollouts[0].summaries]),
        "subgoal_succ": planner.metrics()["subgoal_succ"],
        "look_ups": hits + misses,
        "hit_rate": hits / (hits + misses),
        "plans_cached": len(cache),
    }


if __name__ == "__main__":
    for name, value in check(sys.argv[1] if sys.argv[1:] else THREE_BLOCKS, warm_up=20, episodes=100).items():
        print(f"{name}: {value:.4g}")
