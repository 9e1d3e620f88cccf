"""From what was measured of a task to its settings. `docs/auto.md` has the rules as a table.

Each rule answers one measurement with one mechanism, and knows nothing of the others, so they combine. Those that add a
level come first, since the pace and the discount depend on whether there is a parent.
"""

from hrl_rollout.auto.plan import Choice, DatasetUse, Plan
from hrl_rollout.auto.rules import learning, objects, routes, sources
from hrl_rollout.auto.survey import Survey

_WITH_GOALS = (
    learning.actor,
    routes.landmarks,
    objects.object_landmarks,
    objects.parts,
    learning.reward,
    learning.pace,
    learning.foresight,
    learning.precision,
    routes.velocity,
    objects.contact,
    objects.gaps,
    objects.touch,
    objects.one_controller,
    objects.errands,
    objects.gentleness,
    objects.far_goals,
    routes.walker,
    routes.frontier,
    routes.changing_walls,
    learning.goal,
)
_ALWAYS = (sources.pictures, sources.dataset, sources.memory)


def choose(
    found: Survey, repeat: int | None = None, dataset: DatasetUse = None, minimise: str = "time"
) -> list[Choice]:
    """`repeat` is the user's action repeat."""
    plan = Plan(repeat or (1 if dataset == "only" else None), dataset)
    thrift = learning.fewest_steps if minimise == "steps" else learning.least_time
    for rule in (*(_WITH_GOALS if found.task.goal_space.size else [learning.without_goals]), *_ALWAYS, thrift):
        rule(found, plan)
    return plan.choices()
