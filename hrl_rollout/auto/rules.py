"""From what was measured of a task to its settings. `docs/auto.md` has the rules as a table.

Each rule answers one measurement with one mechanism, and knows nothing of the others, so they combine. Those that add a
level come first, since the pace and the discount depend on whether there is a parent.
"""

import decimal
import math
from typing import Any

import numpy as np

from hrl_rollout.auto.plan import Choice, DatasetUse, Plan
from hrl_rollout.auto.survey import Survey
from hrl_rollout.core.memory import memory_limit
from hrl_rollout.envs.contract.measuring import UNLIMITED

_BLOCKED = 0.15  # share of steered episodes; in a U-shaped maze, half are straight lines
_FAR = 4.0  # tolerances
_LEAP = 3.0  # tolerances a step; walls may then be thinner than landmarks lie apart
_WALKER_STEPS = 28  # for one subgoal
_PART_DECISIONS = 10  # for one subgoal; short, so that the parent soon repairs a slip
_FRAME_BYTES = 10**9  # in replay, at most


def choose(found: Survey, repeat: int | None = None, dataset: DatasetUse = None) -> list[Choice]:
    """`repeat` is the user's action repeat."""
    plan = Plan(repeat or (1 if dataset == "only" else None), dataset)
    with_goals = [_actor, _landmarks, _parts, _reward, _pace, _horizon, _precision]
    with_goals += [_contact, _gaps, _walker, _frontier, _goal]
    for rule in (*(with_goals if found.task.goal_space.size else [_without_goals]), _pictures, _dataset, _memory):
        rule(found, plan)
    return plan.choices()


def _actor(found: Survey, plan: Plan) -> None:
    level: dict[str, Any]
    if found.task.actions.choices:
        level = {"policy": "q-network", "options": {"hidden": [128, 128]}, "random_eps": 0.2}
        plan.add_level(level | {"learner": {"name": "dqn", "batch_size": 128}}, "actions are discrete")
    else:
        width = 64 if found.task.actions.size <= 8 else 128
        level = {"policy": "actor-critic", "options": {"hidden": [width] * 3}}
        why = "steering straight at the goal seldom got stuck" if _is_open(found) else "actions are continuous"
        plan.add_level(level | {"learner": {"critics": 2, "batch_size": 128}}, why)


def _landmarks(found: Survey, plan: Plan) -> None:
    leaps = found.longest_stride > _LEAP and not found.task.actions.choices
    if _has_detours(found) and not leaps:
        far = f"the goal is a position {found.distance:.0f} tolerances away"
        why = f"{far}, and steering straight at it got stuck in {found.blocked:.0%} of episodes"
        plan.add_level({"policy": "landmarks"}, why)


def _parts(found: Survey, plan: Plan) -> None:
    if found.effector and len(found.objects) > 1 and plan.dataset != "only":
        plan.add_level({"policy": "parts"}, f"the goal has {len(found.objects)} objects, to be placed one by one")
        plan.choose({"actor.options.hidden": [128] * 3}, "one network learns to handle them all")


def _reward(found: Survey, plan: Plan) -> None:
    if found.could_be_sparse:
        plan.choose({"env.reward": "success"}, "hindsight does better on the success test than on a dense distance")


def _pace(found: Survey, plan: Plan) -> None:
    steps, speed = found.episode_steps, max(found.speed, 1e-9)
    why = f"one step moves the achieved goal by {found.speed:.2g} tolerances"
    if found.task.actions.choices:
        usual, why = 1, "actions are discrete"
    elif found.passive_dims:
        usual, why = _within(steps / 25, 1, 4), f"longer strokes find the object sooner, in {steps:,} steps"
    else:
        usual = _within(0.2 / speed - 0.5 if plan.nested else min(0.5 / speed, steps / 25), 1, 8)
    plan.choose({"env.action_repeat": usual}, why)


def _horizon(found: Survey, plan: Plan) -> None:
    """How far the actor looks ahead, and how much it learns for each step."""
    steps = found.episode_steps
    if plan.nested and not found.passive_dims:
        stride = max(found.speed * plan.repeat, 1e-9)
        lookahead = round(max(2.5, 1.5 * stride), 1)
        horizon = _within(1.6 * lookahead / stride, 6, 30)
        why = f"a subgoal {lookahead:g} tolerances off takes about {lookahead / stride:.0f} decisions"
        plan.choose({"top.options.lookahead": lookahead, "actor.horizon": horizon}, why)
        rate = round(float(np.clip(0.4 * found.speed, 0.05, 0.25)), 2)
        gamma = round(1 - 1 / horizon, 3)
        plan.choose_under("actor.learner", "short moves are quickly learned", gamma=gamma, updates_per_step=rate)
        _schedule(found, plan, episodes=25, budget=1_000_000, solved=0.99)
        return
    decisions = 2 * _PART_DECISIONS if plan.nested else steps / plan.repeat
    gamma = round(1 - 1 / float(np.clip(decisions / 2, 8, 50)), 3)
    if plan.nested:
        plan.choose({"actor.horizon": _PART_DECISIONS, "actor.learner.gamma": gamma}, "a slip is soon repaired")
    else:
        plan.choose_under("actor.learner", f"an episode has {decisions:,.0f} decisions", gamma=gamma)
    rate = 1.0 if _is_open(found) and steps <= 100 else round(float(np.clip(15 / steps, 0.05, 0.3)), 2)
    plan.choose_under("actor.learner", f"an episode has {steps:,} steps", updates_per_step=rate)
    if found.blocked is None and not found.task.actions.choices:
        plan.choose_under("actor.learner", "no simple model steers the achieved goal", updates_per_step=1.0)
    _relabel(plan, "actions move the achieved goal", real=0.2, future=0.6, actual=0.2)
    _schedule(found, plan, episodes=40, budget=500_000, solved=0.99, most=20_000 if _has_detours(found) else 10_000)
    plan.choose(
        {"rollout_batch_size": 2 if _is_open(found) else 8}, "easy tasks gain most from learning between episodes"
    )


def _precision(found: Survey, plan: Plan) -> None:
    if plan.levels[0]["policy"] == "landmarks":  # whose subgoals are near, and in plain sight
        return
    if not found.task.actions.choices:
        close_up = _rounded(1.2 * found.task.goal_space.tolerance, digits=2)
        plan.choose({"actor.options.close_up": close_up}, "the last tolerance or two need precision")
    if found.blocked is not None and not _is_open(found):
        plan.choose({"actor.options.octaves": 3}, "obstacles make values change sharply with position")


def _contact(found: Survey, plan: Plan) -> None:
    if not found.passive_dims:
        return
    whole = len(found.passive_dims) == found.task.goal_space.size
    what = "the achieved goal" if whole else f"the goal's dimensions {', '.join(map(str, found.passive_dims))}"
    replay: dict[str, Any] = {"moved_share": 0.5} | ({} if whole else {"moved_dims": list(found.passive_dims)})
    plan.choose_under("actor.replay", f"actions seldom move {what}", **replay)
    _relabel(plan, "early episodes achieve little but their start", real=0.25, future=0.45, actual=0.3)
    plan.choose_under("actor.learner", "contacts take many updates", updates_per_step=0.6)
    if not found.task.actions.choices:
        gentle = {"actor.noise_eps": 0.1, "actor.random_eps": 0.2, "actor.learner.action_l2": 0.3}
        plan.choose(gentle, "rough actions lose hold of an object")
    if (found.sparse or found.could_be_sparse) and not found.effector:
        bonus = {"motion_bonus": 0.65, "motion_bonus_rows": 70_000} | ({} if whole else {"partial_credit": 0.7})
        plan.choose_under("actor.replay", "no effector was found to lead to it, so moving it pays at first", **bonus)
    _schedule(found, plan, episodes=200, budget=1_000_000, solved=0.97, most=10_000)


def _gaps(found: Survey, plan: Plan) -> None:
    if not found.effector or plan.dataset == "only":
        return
    objects = [list(each) for each in found.objects if len(each) == len(found.effector)]
    where = {"env.effector": list(found.effector), "actor.goal.gaps": objects, "actor.options.see_goal": False}
    plan.choose(where, "these observations are the effector, and the goal gains its gap to each object")
    if plan.nested:
        plan.choose_under("actor.replay", "every row teaches other parts too", other_mask_share=0.3)
    else:
        relay = {"name": "relay", "units": "groups", "rates_from": "training"}
        plan.choose_under("curriculum", "training episodes first close that gap, and then move the object", **relay)
        plan.choose_under("actor.replay", "every row teaches both", full_goal_share=0.5, other_mask_share=0.5)


def _walker(found: Survey, plan: Plan) -> None:
    if not (plan.nested and (body := found.body)):
        return
    if body.action_scale < 1 and not plan.dataset:  # whose actions may span the whole range
        why = f"random actions above {body.action_scale:g} tip the body over, and a gait rocks it more than they do"
        plan.choose({"env.action_scale": _rounded(0.4 * body.action_scale, digits=2)}, why)
    plan.choose_under(
        "actor.options",
        "the observation holds a body's orientation, and a gait is the same wherever it faces",
        body_frame={"orientation": body.orientation, "vectors": [] if body.velocity is None else [body.velocity]},
        observation_range=list(body.steady),
        see_goal=False,
        max_offset=_rounded(3.3 * found.task.goal_space.tolerance, digits=2),
        hidden=[128, 128],
    )
    plan.choose(
        {"env.action_repeat": 2, "actor.random_eps": 0.05, "rollout_batch_size": 8}, "a stride takes many steps"
    )
    horizon = max(round(_WALKER_STEPS / plan.repeat), 2)
    far = {"top.options.spacing": 2, "top.options.lookahead": 3.3, "actor.horizon": horizon}
    plan.choose(far, "near subgoals slow a walker down")
    values = {"gamma": round(1 - 1 / horizon, 2), "value_bound": 10 * horizon // 7}
    rates = {"updates_per_step": 0.3, "batch_size": 256, "tau": 0.02}
    plan.choose_under("actor.learner", "a gait takes many updates", **values, **rates)
    plan.choose({"actor.replay.progress_bonus": 1.5}, "a body that cannot walk yet meets no subgoal")
    plan.choose({"actor.replay.tilt_cost": 4}, "a body that has flipped over stays so")
    _relabel(plan, "it has to go farther than it has been", real=0.5, future=0.3, achieved=0.2)
    plan.choose({"stop_at_success": 0.93}, "a walker now and then falls")


def _frontier(found: Survey, plan: Plan) -> None:
    if not _has_detours(found) or plan.nested or found.reached or plan.dataset:
        return
    options = {"cutoff": None, "bandwidth": 0.2, "recent_candidates": 200}
    why = "steering got stuck and no episode met the goal, so training first pursues the rarest goals within reach"
    plan.choose_under("curriculum", why, name="omega", options=options)
    _relabel(plan, "the task's goals are replayed beside those", real=1, future=5, actual=1, achieved=1, task=1)
    plan.choose({"actor.replay.absorbing_goal": True}, "it has to find the way before it can learn to stay")
    close_up = _rounded(2 * found.task.goal_space.tolerance, digits=2)
    plan.choose_under("actor.options", "the walls may be thin", octaves=5, close_up=close_up)
    plan.choose_under("actor.learner", "the route is long", gamma=0.98, updates_per_step=0.15, critics=1)
    careful = {"actor.noise_eps": 0.1, "actor.random_eps": 0.1, "rollout_batch_size": 32}
    plan.choose(careful, "an episode has to get back to the frontier before it explores")
    _schedule(found, plan, episodes=400, budget=1_000_000, solved=0.93)


def _goal(found: Survey, plan: Plan) -> None:
    space = found.task.goal_space
    settings: dict[str, Any] = {"env.success": "arrival"} if found.task.success == "arrival" else {}  # else still open
    settings["top.goal.low"] = [_rounded(value, decimal.ROUND_FLOOR) for value in space.low]
    settings["top.goal.high"] = [_rounded(value, decimal.ROUND_CEILING) for value in space.high]
    if len({group.tolerance for group in space.groups}) == 1 and 0 < space.tolerance < UNLIMITED:
        settings["top.goal.tolerance"] = _rounded(space.tolerance)
    origin = found.tolerance_from or "the environment's own test"
    plan.choose(settings, f"the bounds hold every goal seen, and the tolerance is {origin}")


def _without_goals(found: Survey, plan: Plan) -> None:
    level: dict[str, Any] = {"options": {"hidden": [128, 128]}, "replay": {"relabel": {"real": 1}, "warm_up": 1000}}
    if found.task.actions.choices:
        level |= {"policy": "q-network", "random_eps": 0.1, "learner": {"name": "dqn", "tau": 0.01}}
    else:
        level |= {"policy": "actor-critic", "noise_eps": 0, "random_eps": 0, "learner": {"name": "sac", "tau": 0.005}}
    plan.add_level(level, "there are no goals, so the reward is all there is to learn from")
    plan.choose_under("actor.learner", "returns may come late", gamma=0.99, batch_size=128)
    plan.choose({"total_steps": 200_000, "rollout_batch_size": 2}, "nothing tells when the task is solved")


def _pictures(found: Survey, plan: Plan) -> None:
    if pixels := found.task.observation_size - found.task.vector_size:
        rows = int(_rounded(min(_FRAME_BYTES, memory_limit() / 8) / pixels, decimal.ROUND_FLOOR, 2))
        plan.choose({"actor.replay.capacity": rows}, f"a frame takes {pixels:,} bytes")
        if "achieved_goal" in found.task.layout.privileged and _is_open(found) and not found.has_costs:
            blind = {"actor.options.observation_range": [0, found.task.vector_size]}
            plan.choose(blind, "nothing is in the way, so pictures need only tell where the achieved goal is")


def _dataset(found: Survey, plan: Plan) -> None:
    routed = plan.levels[0]["policy"] == "landmarks"
    if plan.dataset == "too":
        why = "the dataset fills the graph and starts the child" if routed else "the dataset's episodes are cloned"
        plan.choose_under("dataset", f"{why}, beside new ones", updates=4000 if routed else 0, share=0.25)
    elif plan.dataset == "only":
        updates = 4000 if routed else 20_000
        schedule = {"dataset.updates": updates, "steps_per_iteration": updates // 2, "env.action_repeat": 1}
        plan.choose(schedule | {"stop_at_success": None}, "with total_steps=0 the dataset is all there is")
        if found.task.goal_space.size and not found.task.actions.choices:
            cloned = routed and not found.has_costs
            learner = {"name": "gcbc"} if cloned else {"name": "gciql", "tau": 0.02}
            why = "a cloned child cannot drift from the data" if cloned else "its values stay within the data"
            plan.choose_under("actor", why, learner=learner, replay={"relabel": {"future": 1}})


def _memory(found: Survey, plan: Plan) -> None:
    if found.past:
        why = f"the next observation also depends on the last {found.past} steps, as under lag or unseen velocities"
        plan.choose({"env.history": math.ceil(found.past / plan.repeat)}, why.replace("last 1 steps", "last step"))


def _is_open(found: Survey) -> bool:
    return found.blocked is not None and found.blocked < _BLOCKED


def _has_detours(found: Survey) -> bool:
    return (found.blocked or 0) >= _BLOCKED and found.distance >= _FAR


def _schedule(found: Survey, plan: Plan, episodes: int, budget: int, solved: float, most: int = 20_000) -> None:
    every = int(np.clip(_rounded(episodes * found.episode_steps, digits=1), 1000, most))
    tasks = found.task.fixed_tasks or 1  # which tests take in turn
    plan.choose({"total_steps": budget, "stop_at_success": solved, "patience": 8}, "it ends once solved or level")
    tests = {"steps_per_iteration": every, "evaluation.episodes": max(16 // tasks, 1) * tasks}
    plan.choose(tests, "testing should take the smaller part of the time")


def _relabel(plan: Plan, reason: str, **weights: float) -> None:
    plan.choose({"actor.replay.relabel": weights}, reason)


def _within(value: float, least: int, most: int) -> int:
    return round(min(max(value, least), most))


def _rounded(value: float, rounding: str = decimal.ROUND_HALF_EVEN, digits: int = 4) -> float:
    return float(decimal.Context(prec=digits, rounding=rounding).create_decimal(f"{value:.7g}"))
