"""Rules for what an agent learns from: pictures, datasets and the past."""

import decimal
import math

from hrl_rollout.auto.plan import Plan
from hrl_rollout.auto.rules.shared import is_open, rounded
from hrl_rollout.auto.survey import Survey
from hrl_rollout.core.runtime.memory import memory_limit

_FRAME_BYTES = 10**9  # in replay, at most


def pictures(found: Survey, plan: Plan) -> None:
    if pixels := found.task.observation_size - found.task.vector_size:
        rows = int(rounded(min(_FRAME_BYTES, memory_limit() / 8) / pixels, decimal.ROUND_FLOOR, 2))
        plan.choose({"actor.replay.capacity": rows}, f"a frame takes {pixels:,} bytes")
        if "achieved_goal" in found.task.layout.privileged and is_open(found) and not found.has_costs:
            blind = {"actor.options.observation_range": [0, found.task.vector_size]}
            plan.choose(blind, "nothing is in the way, so pictures need only tell where the achieved goal is")


def dataset(found: Survey, plan: Plan) -> None:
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


def memory(found: Survey, plan: Plan) -> None:
    if found.past:
        why = f"the next observation also depends on the last {found.past} steps, as under lag or unseen velocities"
        decisions = max(math.ceil(found.past / plan.repeat), plan.latest("env.history", 0))
        plan.choose({"env.history": decisions}, why.replace("last 1 steps", "last step"))
