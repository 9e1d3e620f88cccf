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
    with_goals = [_actor, _landmarks, _object_landmarks, _parts, _reward, _pace, _horizon, _precision]
    with_goals += [_velocity, _contact, _gaps, _errands, _walker, _frontier, _goal]
    for rule in (*(with_goals if found.task.goal_space.size else [_without_goals]), _pictures, _dataset, _memory):
        rule(found, plan)
    return plan.choices()


def _actor(found: Survey, plan: Plan) -> None:
    level: dict[str, Any]
    way = _the_way(found)
    if found.task.actions.choices:
        level = {"policy": "q-network", "options": {"hidden": [128, 128]}, "random_eps": 0.2}
        plan.add_level(level | {"learner": {"name": "dqn", "batch_size": 128}}, f"actions are discrete, and {way}")
    else:
        width = 64 if found.task.actions.size <= 8 else 128
        level = {"policy": "actor-critic", "options": {"hidden": [width] * 3}}
        plan.add_level(level | {"learner": {"critics": 2, "batch_size": 128}}, way)


def _landmarks(found: Survey, plan: Plan) -> None:
    leaps = found.longest_stride > _LEAP and not found.task.actions.choices
    if _has_detours(found) and not leaps:
        far = f"the farther goals lie {found.distance:.0f} tolerances away"
        why = f"{far}, and steering straight at the goal got stuck in {found.blocked:.0%} of episodes"
        plan.add_level({"policy": "position-landmarks" if found.position else "landmarks"}, why)


def _object_landmarks(found: Survey, plan: Plan) -> None:
    if found.walls and found.walls.speed <= _LEAP and plan.dataset != "only":
        why = f"a wall stopped the effector in {found.walls.share:.0%} of episodes"
        plan.add_level({"policy": "object-landmarks"}, f"{why}, on its way to an object or to that object's goal")


def _parts(found: Survey, plan: Plan) -> None:
    if found.effector and len(found.objects) > 1 and plan.dataset != "only":
        if not plan.nested:  # landmarks for objects take them one by one too
            plan.add_level({"policy": "parts"}, f"the goal has {len(found.objects)} objects, to be placed one by one")
        plan.choose({"actor.options.hidden": [128] * 3}, f"one network has to handle all {len(found.objects)} objects")


def _reward(found: Survey, plan: Plan) -> None:
    if found.could_be_sparse:
        why = "the reward is a dense distance, and hindsight does better on the task's own success test"
        plan.choose({"env.reward": "success"}, why)


def _pace(found: Survey, plan: Plan) -> None:
    steps, speed = found.episode_steps, max(found.speed, 1e-9)
    why = f"one step moves the {'position' if found.position else 'achieved goal'} by {found.speed:.2g} tolerances"
    if found.task.actions.choices:
        usual, why = 1, "a repeated discrete action may skip a state, or undo itself"
    elif found.passive_dims:
        usual, why = _within(steps / 25, 1, 4), f"long strokes find the object sooner, in an episode of {steps:,} steps"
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
        why = f"the child only has to learn trips of {horizon} decisions or fewer"
        plan.choose_under("actor.learner", why, gamma=gamma, updates_per_step=rate)
        _schedule(found, plan, episodes=25, budget=1_000_000, solved=0.99)
        return
    decisions = 2 * _PART_DECISIONS if plan.nested else steps / plan.repeat
    gamma = round(1 - 1 / float(np.clip(decisions / 2, 8, 50)), 3)
    if plan.nested:
        why = "attempts are short, so that the parent soon sees a lost object and has it fetched again"
        plan.choose({"actor.horizon": _PART_DECISIONS, "actor.learner.gamma": gamma}, why)
    else:
        why = f"an episode has {decisions:,.0f} decisions, and values look about {1 / (1 - gamma):.0f} ahead"
        plan.choose_under("actor.learner", why, gamma=gamma)
    rate = 1.0 if _is_open(found) and steps <= 100 else round(float(np.clip(15 / steps, 0.05, 0.3)), 2)
    worth = "short, so each step tells much" if steps <= 100 else "long, so many steps are alike"
    plan.choose_under("actor.learner", f"episodes of {steps:,} steps are {worth}", updates_per_step=rate)
    if found.blocked is None and not found.task.actions.choices:
        why = "a goal that cannot be steered straight at takes many updates to learn"
        plan.choose_under("actor.learner", why, updates_per_step=1.0)
    why = "actions move the achieved goal, so most rows are replayed with a goal that their episode reached"
    _relabel(plan, why, real=0.2, future=0.6, actual=0.2)
    _schedule(found, plan, episodes=40, budget=500_000, solved=0.99, most=20_000 if _has_detours(found) else 10_000)
    if _is_open(found):
        plan.choose({"rollout_batch_size": 2}, "an easy task gains most from learning after every other episode")
    else:
        plan.choose({"rollout_batch_size": 8}, "episodes run faster side by side")


def _precision(found: Survey, plan: Plan) -> None:
    if plan.levels[0]["policy"] == "landmarks":  # whose child only has to pass through places
        return
    if not found.task.actions.choices:
        close_up = _rounded(1.2 * found.task.goal_space.tolerance, digits=2)
        why = "the networks see small offsets magnified, to get within the tolerance"
        plan.choose({"actor.options.close_up": close_up}, why)
    if (found.walls or (found.blocked or 0) >= _BLOCKED) and not plan.routed:
        plan.choose({"actor.options.octaves": 3}, "steering got stuck, and values change sharply across a wall")


def _velocity(found: Survey, plan: Plan) -> None:
    if found.position and plan.routed:
        settings = {"top.options.position": list(found.position), "actor.replay.full_goal_share": 0.5}
        why = "the goal's velocity counts only in the last subgoal, so replay practises it elsewhere too"
        plan.choose(settings, why)


def _contact(found: Survey, plan: Plan) -> None:
    if not found.passive_dims:
        return
    whole = len(found.passive_dims) == found.task.goal_space.size
    what = "the achieved goal" if whole else f"the goal's dimensions {', '.join(map(str, found.passive_dims))}"
    replay: dict[str, Any] = {"moved_share": 0.5} | ({} if whole else {"moved_dims": list(found.passive_dims)})
    why = f"actions seldom move {what}, so replay favours the episodes in which they did"
    plan.choose_under("actor.replay", why, **replay)
    why = "early episodes leave the object where it was, so real goals are replayed more"
    _relabel(plan, why, real=0.25, future=0.45, actual=0.3)
    plan.choose_under("actor.learner", "handling an object takes many updates to learn", updates_per_step=0.6)
    if not found.task.actions.choices:
        gentle = {"actor.noise_eps": 0.1, "actor.random_eps": 0.2, "actor.learner.action_l2": 0.3}
        plan.choose(gentle, "rough actions would lose hold of the object")
    if (found.sparse or found.could_be_sparse) and not found.effector:
        bonus = {"motion_bonus": 0.65, "motion_bonus_rows": 70_000} | ({} if whole else {"partial_credit": 0.7})
        why = "no effector was found (env.effector names one), so moving the object earns a bonus at first"
        plan.choose_under("actor.replay", why, **bonus)
    _schedule(found, plan, episodes=200, budget=1_000_000, solved=0.97, most=10_000)


def _gaps(found: Survey, plan: Plan) -> None:
    if not found.effector or plan.dataset == "only":
        return
    objects = [list(each) for each in found.objects if len(each) == len(found.effector)]
    where = {"env.effector": list(found.effector), "actor.goal.gaps": objects, "actor.options.see_goal": False}
    plan.choose(where, "the effector is what moves the objects, and the goal gains the gap from it to each")
    if plan.nested:
        why = "a step is also replayed under the masks of other attempts"
        plan.choose_under("actor.replay", why, other_mask_share=0.3)
    else:
        relay = {"name": "relay", "units": "groups", "rates_from": "training"}
        why = "training episodes first bring the effector to the object, and then that to its goal"
        plan.choose_under("curriculum", why, **relay)
        why = "each step is replayed both for reaching the object and for moving it"
        plan.choose_under("actor.replay", why, full_goal_share=0.5, other_mask_share=0.5)


def _errands(found: Survey, plan: Plan) -> None:
    if found.walls and plan.routed:
        repeat = _within(1 / found.walls.speed, 1, 4)
        plan.choose({"env.action_repeat": repeat}, f"one step moves the effector by {found.walls.speed:.2f} tolerances")
        lookahead = round(max(2.5, 1.5 * found.walls.speed * plan.repeat), 1)
        plan.choose({"top.options.lookahead": lookahead}, "a subgoal should lie more than one decision away")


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
    why = "a stride takes many steps, and random actions break a gait"
    plan.choose({"env.action_repeat": 2, "actor.random_eps": 0.05, "rollout_batch_size": 8}, why)
    horizon = max(round(_WALKER_STEPS / plan.repeat), 2)
    far = {"top.options.spacing": 2, "top.options.lookahead": 3.3, "actor.horizon": horizon}
    plan.choose(far, "near subgoals slow a walker down")
    values = {"gamma": round(1 - 1 / horizon, 2), "value_bound": 10 * horizon // 7}
    rates = {"updates_per_step": 0.3, "batch_size": 256, "tau": 0.02}
    plan.choose_under("actor.learner", "a gait takes many updates", **values, **rates)
    why = "a body that cannot walk yet meets no subgoal, so getting nearer pays"
    plan.choose({"actor.replay.progress_bonus": 1.5}, why)
    plan.choose({"actor.replay.tilt_cost": 4}, "a body that has flipped over cannot get up, so leaning costs")
    _relabel(plan, "a walker has to learn to go farther than it has been", real=0.5, future=0.3, achieved=0.2)
    plan.choose({"stop_at_success": 0.93}, "even a good walker falls now and then")


def _frontier(found: Survey, plan: Plan) -> None:
    if not _has_detours(found) or plan.nested or found.reached or plan.dataset:
        return
    options = {"cutoff": None, "bandwidth": 0.2, "recent_candidates": 200}
    why = "no random episode met the goal, so training first pursues the rarest goals within reach"
    plan.choose_under("curriculum", why, name="omega", options=options)
    why = "the task's own goals are replayed beside the curriculum's"
    _relabel(plan, why, real=1, future=5, actual=1, achieved=1, task=1)
    plan.choose({"actor.replay.absorbing_goal": True}, "the agent has to find the way before it can learn to stay")
    close_up = _rounded(2 * found.task.goal_space.tolerance, digits=2)
    why = "walls may be thin, so the networks see positions finely"
    plan.choose_under("actor.options", why, octaves=5, close_up=close_up)
    why = "the route is long, and exploring it matters more than frequent updates"
    plan.choose_under("actor.learner", why, gamma=0.98, updates_per_step=0.15, critics=1)
    careful = {"actor.noise_eps": 0.1, "actor.random_eps": 0.1, "rollout_batch_size": 32}
    plan.choose(careful, "an episode has to get back to the frontier before it explores")
    _schedule(found, plan, episodes=400, budget=1_000_000, solved=0.93)


def _goal(found: Survey, plan: Plan) -> None:
    space = found.task.goal_space
    if found.task.success == "arrival":  # else still open
        plan.choose({"env.success": "arrival"}, "the task counts as solved as soon as its goal is met")
    settings: dict[str, Any] = {"top.goal.low": [_rounded(value, decimal.ROUND_FLOOR) for value in space.low]}
    settings["top.goal.high"] = [_rounded(value, decimal.ROUND_CEILING) for value in space.high]
    if len({group.tolerance for group in space.groups}) == 1 and 0 < space.tolerance < UNLIMITED:
        settings["top.goal.tolerance"] = _rounded(space.tolerance)
    origin = found.tolerance_from or "was measured from the environment's own test"
    plan.choose(settings, f"the tolerance {origin}")


def _without_goals(found: Survey, plan: Plan) -> None:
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


def _pictures(found: Survey, plan: Plan) -> None:
    if pixels := found.task.observation_size - found.task.vector_size:
        rows = int(_rounded(min(_FRAME_BYTES, memory_limit() / 8) / pixels, decimal.ROUND_FLOOR, 2))
        plan.choose({"actor.replay.capacity": rows}, f"a frame takes {pixels:,} bytes")
        if "achieved_goal" in found.task.layout.privileged and _is_open(found) and not found.has_costs:
            blind = {"actor.options.observation_range": [0, found.task.vector_size]}
            plan.choose(blind, "nothing is in the way, so pictures need only tell where the achieved goal is")


def _dataset(found: Survey, plan: Plan) -> None:
    if plan.dataset == "too":
        why = "the dataset fills the graph and starts the child" if plan.routed else "the dataset's episodes are cloned"
        plan.choose_under("dataset", f"{why}, beside new ones", updates=4000 if plan.routed else 0, share=0.25)
    elif plan.dataset == "only":
        updates = 4000 if plan.routed else 20_000
        schedule = {"dataset.updates": updates, "steps_per_iteration": updates // 2, "env.action_repeat": 1}
        plan.choose(schedule | {"stop_at_success": None}, "with total_steps=0 the dataset is all there is")
        if found.task.goal_space.size and not found.task.actions.choices:
            cloned = plan.routed and not found.has_costs
            learner = {"name": "gcbc"} if cloned else {"name": "gciql", "tau": 0.02}
            why = "a cloned child cannot drift from the data" if cloned else "it values only the data's own actions"
            plan.choose_under("actor", why, learner=learner, replay={"relabel": {"future": 1}})


def _memory(found: Survey, plan: Plan) -> None:
    if found.past:
        why = f"the next observation also depends on the last {found.past} steps, as under lag or unseen velocities"
        plan.choose({"env.history": math.ceil(found.past / plan.repeat)}, why.replace("last 1 steps", "last step"))


def _the_way(found: Survey) -> str:
    """What was found of it, for a flat agent."""
    if found.walls or _has_detours(found):
        leaps = (found.walls.speed if found.walls else found.longest_stride) > _LEAP
        return "steering got stuck, but steps are too long for landmarks" if leaps else "a wall is in the way"
    if found.passive_dims:
        return "the goal is to move something that has to be reached first"
    if found.blocked is None:
        return "the goal is not a place to steer straight at"
    if _is_open(found):
        return "steering straight at the goal seldom got stuck"
    return "steering got stuck, but goals are too near for landmarks"


def _is_open(found: Survey) -> bool:
    return found.blocked is not None and found.blocked < _BLOCKED


def _has_detours(found: Survey) -> bool:
    return (found.blocked or 0) >= _BLOCKED and found.distance >= _FAR


def _schedule(found: Survey, plan: Plan, episodes: int, budget: int, solved: float, most: int = 20_000) -> None:
    every = int(np.clip(_rounded(episodes * found.episode_steps, digits=1), 1000, most))
    tasks = found.task.fixed_tasks or 1  # which tests take in turn
    why = "the run ends early once the task is solved, or its tests level off above 50%"
    plan.choose({"total_steps": budget, "stop_at_success": solved, "patience": 8}, why)
    tests = {"steps_per_iteration": every, "evaluation.episodes": max(16 // tasks, 1) * tasks}
    plan.choose(tests, "testing more often would take time from training")


def _relabel(plan: Plan, reason: str, **weights: float) -> None:
    plan.choose({"actor.replay.relabel": weights}, reason)


def _within(value: float, least: int, most: int) -> int:
    return round(min(max(value, least), most))


def _rounded(value: float, rounding: str = decimal.ROUND_HALF_EVEN, digits: int = 4) -> float:
    return float(decimal.Context(prec=digits, rounding=rounding).create_decimal(f"{value:.7g}"))
