from functools import cache

import gymnasium
import numpy as np
import pytest
from planner_check import THREE_BLOCKS, check, gripper_and_blocks, stacking_worker

from hrl_rollout import Episode, PlannerPolicy, RandomPolicy, RolloutWorker, Situation
from hrl_rollout.core.errors import UserError
from hrl_rollout.policies.planning import tower
from hrl_rollout.tasks import tower_layout, tower_model

TWO_BLOCKS = "TowerBuild-gripper_above-o2-h2-2-v0"
HOME, GRASP = [1.31, 0.75, 0.535], np.array([0, 0, 0.02])
LEFT, RIGHT = [1.2, 0.6, 0.425], [1.2, 0.9, 0.425]
BASE, TOP, ABOVE = [1.4, 0.75, 0.425], [1.4, 0.75, 0.475], [1.4, 0.75, 0.625]
GOAL = np.array([*ABOVE, *BASE, *TOP], np.float32)


@cache
def two_block_planner():
    worker = stacking_worker(TWO_BLOCKS, slots=1)
    worker.close()
    return worker.policy


def state_of(planner, *positions):
    state, flat = np.zeros(planner.task.state_size, np.float32), np.ravel(positions)
    state[: len(flat)] = flat
    state[planner.task.observation_size :] = flat[-planner.goal_space.size :]
    return state


def subgoal_at(*positions, planner=None, goal=GOAL):
    planner = planner or two_block_planner()
    state, episode = state_of(planner, *positions)[None], Episode(0, 0, 0, np.random.default_rng(0))
    situation = Situation(state, planner.goal_space.project(state), goal[None], np.ones(1, bool), [episode], [0])
    return planner.act(situation).actions.reshape(-1, 3)


def plan_at(*positions):
    planner = two_block_planner()
    facts = planner.domain.facts(state_of(planner, *positions), GOAL)
    plan = planner.plan_cache(frozenset(facts), frozenset(planner.domain.wanted(GOAL)))
    return plan and [" ".join(action) for action in plan]


def test_stacks_three_blocks_from_cached_plans():
    figures = check(THREE_BLOCKS, warm_up=2, episodes=10)
    assert figures["success_rate"] >= 0.9
    assert figures["subgoal_succ"] >= 0.9
    assert figures["hit_rate"] > 0.95


@pytest.mark.parametrize("gripper", ["gripper_none", "gripper_random"])
def test_other_gripper_goals(gripper):
    assert check(f"TowerBuild-{gripper}-o1-h1-1-v0", warm_up=0, episodes=2)["success_rate"] == 1


def test_a_subgoal_moves_the_gripper_and_at_most_one_block():
    assert plan_at(HOME, LEFT, RIGHT) == ["reach block0", "place block0", "reach block1", "stack block1 block0", "park"]
    np.testing.assert_allclose(subgoal_at(HOME, LEFT, RIGHT), [LEFT + GRASP, LEFT, RIGHT], atol=1e-6)


def test_a_placed_block_keeps_its_target_while_the_next_is_carried():
    nudged, midair = np.add(BASE, [0.02, 0, 0]), np.array([1.3, 0.8, 0.55])
    slipped = midair + GRASP + [0, 0, 0.03]
    np.testing.assert_allclose(subgoal_at(slipped, nudged, midair), [TOP + GRASP, BASE, TOP], atol=1e-6)


def test_a_tower_in_the_wrong_place_is_taken_apart():
    upper = np.add(LEFT, [0, 0, 0.05])
    assert plan_at(upper + GRASP, LEFT, upper)[:2] == ["set-aside block1", "reach block0"]
    spare = subgoal_at(upper + GRASP, LEFT, upper)[2]
    assert spare[2] == pytest.approx(0.425)
    assert np.linalg.norm(spare - [LEFT, BASE], axis=1).min() >= 0.1


def test_a_block_on_anothers_target_is_moved_first():
    assert plan_at(HOME, LEFT, BASE)[:2] == ["reach block1", "set-aside block1"]


def test_a_fallen_block_leaves_no_plan_and_the_child_gets_the_goal():
    floor = [1.6, 0.6, 0.025]
    assert plan_at(HOME, floor, RIGHT) is None
    np.testing.assert_array_equal(subgoal_at(HOME, floor, RIGHT).ravel(), GOAL)


def test_a_step_that_the_child_already_meets_is_skipped():
    planner = PlannerPolicy(RandomPolicy(horizon=5))  # the child's goal is the block alone, so `reach` asks nothing
    RolloutWorker(lambda: gymnasium.make("TowerBuild-gripper_none-o1-h1-1-v0"), planner).close()
    np.testing.assert_allclose(subgoal_at(HOME, LEFT, planner=planner, goal=np.float32(BASE)), [BASE])


def test_six_blocks_are_planned_bottom_up():
    env_id = "TowerBuild-gripper_above-o6-h6-6-v0"
    planner = PlannerPolicy(RandomPolicy(horizon=5, goal_space=gripper_and_blocks(6)))
    worker = RolloutWorker(lambda: gymnasium.make(env_id, shuffle_blocks=True), planner)
    start = worker.reset(np.zeros(1, int), [0])
    worker.close()
    state, goal = start.state[0], start.goal[0]
    plan = planner.plan_cache(frozenset(planner.domain.facts(state, goal)), frozenset(planner.domain.wanted(goal)))
    order = [int(action[1][-1]) for action in plan if action[0] in ("place", "stack")]
    assert len(plan) == 13
    assert order == np.argsort(goal[5::3]).tolist()


def test_another_task_is_refused():
    with pytest.raises(UserError, match="write a Domain"):
        RolloutWorker(lambda: gymnasium.make("PendulumGoal-v0"), PlannerPolicy(RandomPolicy(horizon=5)))


def test_the_measures_are_the_tasks():
    here = tower.BLOCK_SIZE, tower.RESTING_HEIGHT, tower.SPACING
    np.testing.assert_allclose(here, (tower_model.BLOCK_SIZE, tower_layout.RESTING_HEIGHT, tower_layout.SPACING))
