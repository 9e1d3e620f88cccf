"""Rules for every task: the actor, its pace, and how it learns."""

import decimal
from typing import Any

import numpy as np

from hrl_rollout.auto.plan import Plan
from hrl_rollout.auto.rules.shared import BLOCKED, LEAP, has_detours, is_open, relabel, rounded, schedule, within
from hrl_rollout.auto.survey import Survey
from hrl_rollout.core.learner import LearnerSettings
from hrl_rollout.envs.contract.measuring import UNLIMITED

_PART_DECISIONS = 8  # for one subgoal; short, so that the parent soon repairs a slip
_RATE_TO_OVERLAP = 0.1  # updates per step; fewer take less time than acting on older weights would lose
_MOST_LAG = 8  # episodes, by which `overlap` delays what is learned


def actor(found: Survey, plan: Plan) -> None:
    level: dict[str, Any]
    way = _the_way(found)
    if found.task.actions.choices:
        level = {"policy": "q-network", "options": {"hidden": [128, 128]}, "random_eps": 0.2}
        plan.add_level(level | {"learner": {"name": "dqn", "batch_size": 128}}, f"actions are discrete, and {way}")
    else:
        width = 64 if found.task.actions.size <= 8 else 128
        level = {"policy": "actor-critic", "options": {"hidden": [width] * 3}}
        plan.add_level(level | {"learner": {"critics": 2, "batch_size": 128}}, way)


def reward(found: Survey, plan: Plan) -> None:
    if found.could_be_sparse:
        why = "the reward is a dense distance, and hindsight does better on the task's own success test"
        plan.choose({"env.reward": "success"}, why)


def pace(found: Survey, plan: Plan) -> None:
    steps, speed = found.episode_steps, max(found.speed, 1e-9)
    why = f"one step moves the {'position' if found.position else 'achieved goal'} by {found.speed:.2g} tolerances"
    if found.task.actions.choices:
        usual, why = 1, "a repeated discrete action may skip a state, or undo itself"
    elif found.passive_dims:
        usual = within(steps / 25 / max(len(found.objects), 1), 1, 4)
        why = f"long strokes find an object sooner, in an episode of {steps:,} steps"
    else:
        usual = within(0.2 / speed - 0.5 if plan.nested else min(0.5 / speed, steps / 25), 1, 8)
    plan.choose({"env.action_repeat": usual}, why)


def foresight(found: Survey, plan: Plan) -> None:
    """How far the actor looks ahead, and how much it learns for each step."""
    steps = found.episode_steps
    if plan.nested and not found.passive_dims:
        stride = max(found.speed * plan.repeat, 1e-9)
        lookahead = round(max(2.5, 1.5 * stride), 1)
        horizon = within(1.6 * lookahead / stride, 6, 30)
        why = f"a subgoal {lookahead:g} tolerances off takes about {lookahead / stride:.0f} decisions"
        plan.choose({"top.options.lookahead": lookahead, "actor.horizon": horizon}, why)
        rate = round(float(np.clip(0.4 * found.speed, 0.05, 0.25)), 2)
        gamma = round(1 - 1 / horizon, 3)
        why = f"the child only has to learn trips of {horizon} decisions or fewer"
        plan.choose_under("actor.learner", why, gamma=gamma, updates_per_step=rate)
        schedule(found, plan, episodes=25, budget=1_000_000, solved=0.99)
        return
    decisions = 2 * _PART_DECISIONS if plan.nested else steps / plan.repeat
    gamma = round(1 - 1 / float(np.clip(decisions / 2, 8, 12.5 if found.effector else 50)), 3)
    if plan.nested:
        why = "attempts are short, so that the parent soon sees a lost object and has it fetched again"
        plan.choose({"actor.horizon": _PART_DECISIONS, "actor.learner.gamma": gamma}, why)
    else:
        why = f"an episode has {decisions:,.0f} decisions, and values look about {1 / (1 - gamma):.0f} ahead"
        plan.choose_under("actor.learner", why, gamma=gamma)
    rate = 1.0 if is_open(found) and steps <= 100 else round(float(np.clip(15 / steps, 0.05, 0.3)), 2)
    worth = "short, so each step tells much" if steps <= 100 else "long, so many steps are alike"
    plan.choose_under("actor.learner", f"episodes of {steps:,} steps are {worth}", updates_per_step=rate)
    if found.blocked is None and not found.task.actions.choices:
        why = "a goal that cannot be steered straight at takes many updates to learn"
        plan.choose_under("actor.learner", why, updates_per_step=1.0)
    why = "actions move the achieved goal, so most rows are replayed with a goal that their episode reached"
    relabel(plan, why, real=0.2, future=0.6, actual=0.2)
    between_tests = 20 if _is_easy(found) else 40
    schedule(found, plan, between_tests, budget=500_000, solved=0.99, most=20_000 if has_detours(found) else 10_000)
    if is_open(found):
        slots = 4 if _is_easy(found) else 2
        plan.choose({"rollout_batch_size": slots}, "an easy task gains most from learning after every few episodes")
    else:
        plan.choose({"rollout_batch_size": 8}, "episodes run faster side by side")


def precision(found: Survey, plan: Plan) -> None:
    if plan.levels[0]["policy"] == "landmarks":  # whose child only has to pass through places
        return
    if not found.task.actions.choices:
        close_up = rounded(1.2 * found.task.goal_space.tolerance, digits=2)
        why = "the networks see small offsets magnified, to get within the tolerance"
        plan.choose({"actor.options.close_up": close_up}, why)
    if (found.walls or (found.blocked or 0) >= BLOCKED) and not plan.routed:
        plan.choose({"actor.options.octaves": 3}, "steering got stuck, and values change sharply across a wall")


def goal(found: Survey, plan: Plan) -> None:
    space = found.task.goal_space
    if found.task.success == "arrival":  # else still open
        plan.choose({"env.success": "arrival"}, "the task counts as solved as soon as its goal is met")
    settings: dict[str, Any] = {"top.goal.low": [rounded(value, decimal.ROUND_FLOOR) for value in space.low]}
    settings["top.goal.high"] = [rounded(value, decimal.ROUND_CEILING) for value in space.high]
    if len({group.tolerance for group in space.groups}) == 1 and 0 < space.tolerance < UNLIMITED:
        settings["top.goal.tolerance"] = rounded(space.tolerance)
    origin = found.tolerance_from or "was measured from the environment's own test"
    plan.choose(settings, f"the tolerance {origin}")


def without_goals(found: Survey, plan: Plan) -> None:
    level: dict[str, Any] = {"options": {"hidden": [128, 128]}, "replay": {"relabel": {"real": 1}, "warm_up": 1000}}
    if found.task.actions.choices:
        level |= {"policy": "q-network", "random_eps": 0.1, "learner": {"name": "dqn", "tau": 0.01}}
    else:
        level |= {"policy": "actor-critic", "noise_eps": 0, "random_eps": 0, "learner": {"name": "sac", "tau": 0.005}}
    plan.add_level(level, "there are no goals, so the reward is all there is to learn from")
    why = "a reward may come long after the action that earned it"
    plan.choose_under("actor.learner", why, gamma=0.99, batch_size=128)
    why = "nothing tells when the task is solved, so the run uses its whole budget"
    plan.choose({"total_steps": 200_000, "rollout_batch_size": 2}, why)


def least_time(found: Survey, plan: Plan) -> None:
    """Whatever the machine, so that its cores never change the result."""
    if _rate(plan) >= _RATE_TO_OVERLAP and plan.latest("rollout_batch_size", 1) <= _MOST_LAG and not plan.dataset:
        plan.choose({"overlap": True}, "a second core can make the updates while the next episodes run")


def fewest_steps(found: Survey, plan: Plan) -> None:
    if plan.dataset != "only":
        rate = round(min(4 * _rate(plan), 2.0), 2)
        why = "with minimise=steps, more is learned from each episode, and sooner"
        plan.choose({"actor.learner.updates_per_step": rate, "rollout_batch_size": 2}, why)


def _rate(plan: Plan) -> float:
    return float(plan.latest("actor.learner.updates_per_step", LearnerSettings().updates_per_step))


def _is_easy(found: Survey) -> bool:
    """Such a task is often solved within 20 episodes."""
    has_pictures = found.task.observation_size > found.task.vector_size
    return is_open(found) and found.episode_steps <= 100 and not (has_pictures or found.has_costs or found.past)


def _the_way(found: Survey) -> str:
    """What was found of it, for a flat agent."""
    if change := found.changing_walls:
        seen = f"at {change.passed} of {change.bumps} spots where a wall stopped one episode, others passed through"
        return f"the walls change between episodes, so no fixed map can help ({seen})"
    if found.walls or has_detours(found):
        leaps = (found.walls.speed if found.walls else found.longest_stride) > LEAP
        return "steering got stuck, but steps are too long for landmarks" if leaps else "a wall is in the way"
    if found.passive_dims:
        return "the goal is to move something that has to be reached first"
    if found.blocked is None:
        return "the goal is not a place to steer straight at"
    if is_open(found):
        return "steering straight at the goal seldom got stuck"
    return "steering got stuck, but goals are too near for landmarks"
