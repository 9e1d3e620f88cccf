"""Rules for goals that place something other than the agent itself."""

from typing import Any

from hrl_rollout.auto.plan import Plan
from hrl_rollout.auto.rules.shared import LEAP, relabel, rounded, schedule, within
from hrl_rollout.auto.survey import Survey

_UPDATES = 1.2  # for each decision
_TOO_WIDE = 0.6  # a tolerance is too wide for a gap, where the effector touches within less than this share of it
_STRIDES_AHEAD, _LEAST_AHEAD = 8, 2.5  # how far off a goal is shown: in decisions, and at least in tolerances
_PART_AHEAD = 5  # the same among several objects, in tolerances
_MOVE_COST = 0.2  # for each tolerance that a decision moves the effector


def object_landmarks(found: Survey, plan: Plan) -> None:
    if found.walls and found.walls.speed <= LEAP and plan.dataset != "only":
        why = f"a wall stopped the effector in {found.walls.share:.0%} of episodes"
        plan.add_level({"policy": "object-landmarks"}, f"{why}, on its way to an object or to that object's goal")


def parts(found: Survey, plan: Plan) -> None:
    if found.effector and len(found.objects) > 1 and plan.dataset != "only":
        if not plan.nested:  # landmarks for objects take them one by one too
            plan.add_level({"policy": "parts"}, f"the goal has {len(found.objects)} objects, to be placed one by one")
        plan.choose({"actor.options.hidden": [128] * 3}, f"one network has to handle all {len(found.objects)} objects")


def contact(found: Survey, plan: Plan) -> None:
    if not found.passive_dims:
        return
    whole = len(found.passive_dims) == found.task.goal_space.size
    what = "the achieved goal" if whole else f"the goal's dimensions {', '.join(map(str, found.passive_dims))}"
    replay: dict[str, Any] = {"moved_share": 0.5} | ({} if whole else {"moved_dims": list(found.passive_dims)})
    why = f"actions seldom move {what}, so replay favours the episodes in which they did"
    plan.choose_under("actor.replay", why, **replay)
    why = "early episodes leave the object where it was, so real goals are replayed more"
    relabel(plan, why, real=0.25, future=0.45, actual=0.3)
    rate = round(min(_UPDATES / plan.repeat, 0.6), 2)
    plan.choose_under("actor.learner", "handling an object takes many updates to learn", updates_per_step=rate)
    if not found.task.actions.choices:
        gentle = {"actor.noise_eps": 0.1, "actor.random_eps": 0.2, "actor.learner.action_l2": 0.3}
        plan.choose(gentle, "rough actions would lose hold of the object")
    if (found.sparse or found.could_be_sparse) and not found.effector:
        bonus = {"motion_bonus": 0.65, "motion_bonus_rows": 70_000} | ({} if whole else {"partial_credit": 0.7})
        why = "no effector was found (env.effector names one), so moving the object earns a bonus at first"
        plan.choose_under("actor.replay", why, **bonus)
    schedule(found, plan, episodes=200, budget=1_000_000, solved=0.97, most=10_000)


def gaps(found: Survey, plan: Plan) -> None:
    if not found.effector or plan.dataset == "only":
        return
    objects = [list(each) for each in found.objects if len(each) == len(found.effector)]
    where = {"env.effector": list(found.effector), "actor.goal.gaps": objects, "actor.options.see_goal": False}
    plan.choose(where, "the effector is what moves the objects, and the goal gains the gap from it to each")
    if plan.nested:
        why = "a step is also replayed under the masks of other attempts"
        plan.choose_under("actor.replay", why, other_mask_share=0.3)
    else:
        why = "training episodes first bring the effector to the object, and then that to its goal"
        plan.choose({"curriculum.name": "relay"}, why)
        why = "a mask hides a whole position, and needs no extra episodes to measure it"
        plan.choose_under("curriculum", why, units="groups", rates_from="training")
        why = "a step is replayed under the task's own mask, or under that of another step"
        plan.choose_under("actor.replay", why, full_goal_share=0.5, other_mask_share=0.5)


def gentleness(found: Survey, plan: Plan) -> None:
    """A cost that suits a quick arm makes a slow one creep, and it then never gets to far goals."""
    if found.effector_stride and not found.task.actions.choices:
        stride = found.effector_stride * plan.repeat
        why = f"a decision moves the effector by {stride:.1f} tolerances, and longer moves should cost more"
        plan.choose({"actor.learner.action_l2": rounded(min(_MOVE_COST * stride, 1), digits=1)}, why)


def touch(found: Survey, plan: Plan) -> None:
    """An effector that stops at the edge of a wide tolerance may never get hold of the object."""
    if found.touch and found.touch < _TOO_WIDE and not plan.nested and plan.dataset != "only":
        closed = rounded(max(1.2 * found.touch, 0.5) * found.task.goal_space.tolerance, digits=2)
        why = f"the effector can come within {found.touch:.1f} tolerances of the object before that moves"
        plan.choose({"actor.goal.gap_tolerance": closed}, why)


def one_controller(found: Survey, plan: Plan) -> None:
    if plan.levels[0]["policy"] != "parts" or found.task.actions.choices:
        return
    shared = {"actor.policy": "object-controller", "actor.options.own_observations": list(found.effector_observations)}
    plan.choose(shared, "objects are seen in one form, so that what is learned of one holds for all")
    tolerance = rounded(0.8 * found.task.goal_space.tolerance, digits=2)
    plan.choose(
        {"actor.goal.tolerance": tolerance}, "letting go of an object may nudge it, so it is placed more exactly"
    )
    longest = rounded(_PART_AHEAD * found.task.goal_space.tolerance, digits=3)
    plan.choose({"actor.options.max_offset": longest}, "short attempts teach little of far goals, so those look nearer")
    why = "an object that has been placed must stay there while the effector leaves it"
    plan.choose_under("actor.replay", why, partial_credit=0.5, moved_dims=list(found.passive_dims))
    plan.choose({"actor.replay.progress_bonus": 0.15}, "an attempt is short, so getting nearer pays")
    plan.choose({"actor.learner.updates_per_step": 0.25}, "the wider networks are updated less often")
    plan.choose({"actor.random_eps": 0.05}, "random actions would undo the earlier parts before the last is reached")
    relabel(plan, "another episode's goal would ask for several objects at once", real=0.3, future=0.7)
    plan.choose({"actor.replay.other_mask_share": 0.0}, "so would another attempt's mask")


def errands(found: Survey, plan: Plan) -> None:
    if found.walls and plan.routed:
        repeat = within(1 / found.walls.speed, 1, 4)
        plan.choose({"env.action_repeat": repeat}, f"one step moves the effector by {found.walls.speed:.2f} tolerances")
        lookahead = round(max(2.5, 1.5 * found.walls.speed * plan.repeat), 1)
        plan.choose({"top.options.lookahead": lookahead}, "a subgoal should lie more than one decision away")


def far_goals(found: Survey, plan: Plan) -> None:
    """Hindsight knows only the short moves made so far, and its values say nothing of a goal far beyond them."""
    ahead = max(_STRIDES_AHEAD * found.effector_stride * plan.repeat, _LEAST_AHEAD)
    if found.effector_stride and not plan.nested and found.distance > ahead:
        longest = rounded(ahead * found.task.goal_space.tolerance, digits=2)
        why = "the goals lie many decisions away, so the networks see a nearer one in the same direction"
        plan.choose({"actor.options.max_offset": longest}, why)
