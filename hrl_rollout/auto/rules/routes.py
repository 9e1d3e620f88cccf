"""Rules for goals that cannot be steered straight at."""

from hrl_rollout.auto.plan import Plan
from hrl_rollout.auto.rules.shared import LEAP, has_detours, relabel, rounded, schedule
from hrl_rollout.auto.survey import Survey

_WALKER_STEPS = 28  # for one subgoal
_MOVES_RECALLED = 3


def landmarks(found: Survey, plan: Plan) -> None:
    leaps = found.longest_stride > LEAP and not found.task.actions.choices
    if has_detours(found) and not (leaps or found.changing_walls):
        far = f"the farther goals lie {found.distance:.0f} tolerances away"
        why = f"{far}, and steering straight at the goal got stuck in {found.blocked:.0%} of episodes"
        plan.add_level({"policy": "position-landmarks" if found.position else "landmarks"}, why)


def changing_walls(found: Survey, plan: Plan) -> None:
    if not found.changing_walls:
        return
    why = "where a goal lies from here matters more than where it is on the map, which changes"
    close_up = rounded(4 * found.task.goal_space.tolerance, digits=2)
    plan.choose_under("actor.options", why, see_goal=False, octaves=0, close_up=close_up)
    why = "an agent that forgets its last moves dithers in front of a wall, and never searches along it"
    plan.choose({"env.history": _MOVES_RECALLED}, why)
    plan.choose({"actor.random_eps": 0.1}, "a random action breaks off a search, so there are few")
    plan.choose({"actor.learner.tau": 0.03}, "walls out of sight make values uncertain, so their targets move slowly")
    plan.choose({"rollout_batch_size": 32}, "the agent needs to see many layouts, and they run faster side by side")
    schedule(found, plan, episodes=300, budget=500_000, solved=0.95)
    plan.choose({"evaluation.episodes": 100}, "some layouts are much harder than others, so a test takes many")


def velocity(found: Survey, plan: Plan) -> None:
    if found.position and plan.routed:
        settings = {"top.options.position": list(found.position), "actor.replay.full_goal_share": 0.5}
        why = "the goal's velocity counts only in the last subgoal, so replay practises it elsewhere too"
        plan.choose(settings, why)


def walker(found: Survey, plan: Plan) -> None:
    if not (plan.nested and (body := found.body)):
        return
    if body.action_scale < 1 and not plan.dataset:  # whose actions may span the whole range
        why = f"random actions above {body.action_scale:g} tip the body over, and a gait rocks it more than they do"
        plan.choose({"env.action_scale": rounded(0.4 * body.action_scale, digits=2)}, why)
    plan.choose_under(
        "actor.options",
        "the observation holds a body's orientation, and a gait is the same wherever it faces",
        body_frame={"orientation": body.orientation, "vectors": [] if body.velocity is None else [body.velocity]},
        observation_range=list(body.steady),
        see_goal=False,
        max_offset=rounded(3.3 * found.task.goal_space.tolerance, digits=2),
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
    relabel(plan, "a walker has to learn to go farther than it has been", real=0.5, future=0.3, achieved=0.2)
    plan.choose({"stop_at_success": 0.93}, "even a good walker falls now and then")


def frontier(found: Survey, plan: Plan) -> None:
    if not has_detours(found) or found.changing_walls or plan.nested or found.reached or plan.dataset:
        return
    options = {"cutoff": None, "bandwidth": 0.2, "recent_candidates": 200}
    why = "no random episode met the goal, so training first pursues the rarest goals within reach"
    plan.choose_under("curriculum", why, name="omega", options=options)
    why = "the task's own goals are replayed beside the curriculum's"
    relabel(plan, why, real=1, future=5, actual=1, achieved=1, task=1)
    plan.choose({"actor.replay.absorbing_goal": True}, "the agent has to find the way before it can learn to stay")
    close_up = rounded(2 * found.task.goal_space.tolerance, digits=2)
    why = "walls may be thin, so the networks see positions finely"
    plan.choose_under("actor.options", why, octaves=5, close_up=close_up)
    why = "the route is long, and exploring it matters more than frequent updates"
    plan.choose_under("actor.learner", why, gamma=0.98, updates_per_step=0.15, critics=1)
    careful = {"actor.noise_eps": 0.1, "actor.random_eps": 0.1, "rollout_batch_size": 32}
    plan.choose(careful, "an episode has to get back to the frontier before it explores")
    schedule(found, plan, episodes=400, budget=1_000_000, solved=0.93)
