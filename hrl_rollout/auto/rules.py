"""From what was measured of a task to its settings. `docs/auto.md` has the rules as a table."""

import decimal
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from hrl_rollout.auto.body import Body
from hrl_rollout.auto.survey import Survey
from hrl_rollout.envs.contract.measuring import UNLIMITED

_BLOCKED = 0.15  # share of steered episodes; in a U-shaped maze, half are straight lines
_LONG_EPISODE, _FAR = 80, 4.0  # in steps, and in tolerances
_WALKER_STEPS = 28  # for one subgoal
_LEAP = 3.0  # tolerances a step; walls may then be thinner than landmarks lie apart

DatasetUse = Literal["only", "too"] | None
"""Whether a run learns from a dataset alone, or from the simulator too."""


class Choice(NamedTuple):
    settings: dict[str, Any]
    """By dotted key."""
    reason: str


def choose(found: Survey, repeat: int | None = None, dataset: DatasetUse = None) -> list[Choice]:
    """`repeat` is the user's action repeat, which the other choices then follow."""
    if not found.task.goal_space.size:
        return [*_without_goals(found), *_from_dataset(found, dataset, nested=False)]
    detours = _has_detours(found)
    leaps = found.speed > _LEAP and not found.task.actions.choices
    nested = detours and found.episode_steps >= _LONG_EPISODE and not leaps
    choices = list((_nested if nested else _flat)(found, repeat or (1 if dataset == "only" else None)))
    if dataset:  # whose actions may span the whole range
        choices = [each for each in choices if "env.action_scale" not in each.settings]
    if detours and not (nested or found.reached or dataset):
        choices += _frontier(found)
    choices += [*_from_dataset(found, dataset, nested), _goal(found)]
    return _without_overruled(choices)


def _has_detours(found: Survey) -> bool:
    return (found.blocked or 0) >= _BLOCKED and found.distance >= _FAR


def _without_overruled(choices: list[Choice]) -> list[Choice]:
    """A later choice replaces earlier ones of its key, or of keys under it."""
    kept = []
    for index, (settings, reason) in enumerate(choices):
        later = [f"{key}." for choice in choices[index + 1 :] for key in choice.settings]
        kept.append(Choice({k: v for k, v in settings.items() if not f"{k}.".startswith(tuple(later))}, reason))
    return kept


def _flat(found: Survey, repeat: int | None) -> Iterator[Choice]:
    steps, discrete, passive = found.episode_steps, found.task.actions.choices, found.passive_dims
    steerable = found.blocked is not None and found.blocked < _BLOCKED
    why = (
        "steering straight at the goal seldom got stuck" if steerable else "no wall was found on the way to a far goal"
    )
    if _has_detours(found):
        why = "steering at the goal often got stuck, but episodes are too short or strides too long for landmarks"
    yield Choice({"levels": [_network(found)]}, why)

    if discrete:
        usual, why = 1, "actions are discrete"
    elif passive:
        usual, why = _within(steps / 17, 1, 4), f"longer strokes find the object sooner, in {steps:,} steps"
    else:
        usual, why = _within(min(0.5 / max(found.speed, 1e-9), steps / 25), 1, 8), _pace(found)
    yield Choice({"env.action_repeat": usual}, why)
    decisions = steps / (repeat or usual)
    gamma = 1 - 1 / float(np.clip(decisions / 2, 8, 50))
    yield _learner(0, f"an episode has {decisions:,.0f} decisions", gamma=round(gamma, 3))

    rate = 1.0 if steerable and steps <= 100 else 0.3 if passive else float(np.clip(15 / steps, 0.05, 0.3))
    why = "contacts take many updates" if passive else f"an episode has {steps:,} steps"
    yield _learner(0, why, updates_per_step=round(rate, 2))
    if not discrete:
        yield Choice(
            {"levels.0.options.close_up": _rounded(1.2 * found.task.goal_space.tolerance, digits=2)},
            "the last tolerance or two need precision",
        )
    if found.blocked is not None and not steerable:
        yield Choice({"levels.0.options.octaves": 3}, "obstacles make values change sharply with position")
    if passive:
        yield from _seeking_contact(found)
    else:
        yield _relabel(0, "any action moves the achieved goal", real=0.2, future=0.6, actual=0.2)
    yield _schedule(found, 400 if passive else 40, 1_000_000 if passive else 500_000, 0.97 if passive else 0.99)
    yield Choice({"rollout_batch_size": 2 if steerable else 8}, "easy tasks gain most from learning between episodes")


def _seeking_contact(found: Survey) -> Iterator[Choice]:
    whole = len(found.passive_dims) == found.task.goal_space.size
    what = "the achieved goal" if whole else f"the goal's dimensions {', '.join(map(str, found.passive_dims))}"
    replay: dict[str, Any] = {"moved_share": 0.7} | ({} if whole else {"moved_dims": list(found.passive_dims)})
    if found.sparse:
        replay |= {"motion_bonus": 0.65, "motion_bonus_rows": 70_000} | ({} if whole else {"partial_credit": 0.7})
    yield Choice({f"levels.0.replay.{key}": value for key, value in replay.items()}, f"actions seldom move {what}")
    yield _relabel(0, "early episodes achieve little but their start", real=0.25, future=0.45, actual=0.4)
    if not found.task.actions.choices:
        gentle = {"levels.0.noise_eps": 0.1, "levels.0.random_eps": 0.2, "levels.0.learner.action_l2": 0.3}
        yield Choice(gentle, "rough actions lose hold of an object")


def _frontier(found: Survey) -> Iterator[Choice]:
    curriculum = {"name": "omega", "options": {"cutoff": None, "bandwidth": 0.2, "recent_candidates": 200}}
    settings = {f"curriculum.{key}": value for key, value in curriculum.items()}
    yield Choice(settings, "no episode met the task's goal, so training first pursues the rarest goals within reach")
    yield _relabel(0, "the task's goals are replayed beside those", real=1, future=5, actual=1, achieved=1, task=1)
    yield Choice({"levels.0.replay.absorbing_goal": True}, "it has to find the way before it can learn to stay")
    close_up = _rounded(2 * found.task.goal_space.tolerance, digits=2)
    yield Choice({"levels.0.options.octaves": 5, "levels.0.options.close_up": close_up}, "the walls may be thin")
    long_route = {"gamma": 0.98, "updates_per_step": 0.15, "critics": None}
    yield _learner(0, "the route is long", **long_route)
    careful = {"levels.0.noise_eps": 0.1, "levels.0.random_eps": 0.1, "rollout_batch_size": 32}
    yield Choice(careful, "an episode has to get back to the frontier before it explores")
    yield _schedule(found, 400, 1_000_000, 0.93)


def _from_dataset(found: Survey, use: DatasetUse, nested: bool) -> Iterator[Choice]:
    if use == "too":
        why = "the dataset fills the graph and starts the child" if nested else "the dataset's episodes are cloned"
        yield Choice({"dataset.updates": 4000 if nested else 0, "dataset.share": 0.25}, f"{why}, beside new ones")
    elif use == "only":
        updates, h_level = 4000 if nested else 20_000, int(nested)
        schedule = {"dataset.updates": updates, "steps_per_iteration": updates // 2, "stop_at_success": None}
        yield Choice(schedule | {"env.action_repeat": 1}, "with total_steps=0 the dataset is all there is")
        if found.task.goal_space.size and not found.task.actions.choices:
            cloned = nested and not found.has_costs
            learner = {"name": "gcbc"} if cloned else {"name": "gciql", "tau": 0.02}
            why = "a cloned child cannot drift from the data" if cloned else "its values stay within the data"
            level = {f"levels.{h_level}.learner": learner, f"levels.{h_level}.replay": {"relabel": {"future": 1}}}
            yield Choice(level, why)


def _nested(found: Survey, repeat: int | None) -> Iterator[Choice]:
    why = f"the goal is a position {found.distance:.0f} tolerances away, and steering straight at it got stuck"
    yield Choice({"levels": [{"policy": "landmarks"}, _network(found)]}, f"{why} in {found.blocked:.0%} of episodes")
    if found.body:
        yield from _walker(found.body, found.task.goal_space.tolerance, repeat or 2)
    else:
        usual = 1 if found.task.actions.choices else _within(0.2 / max(found.speed, 1e-9) - 0.5, 1, 8)
        yield Choice({"env.action_repeat": usual}, _pace(found))
        stride = max(found.speed * (repeat or usual), 1e-9)
        lookahead = round(max(2.5, 1.5 * stride), 1)
        horizon = _within(1.6 * lookahead / stride, 6, 30)
        pace = {"levels.0.options.lookahead": lookahead, "levels.1.horizon": horizon}
        yield Choice(pace, f"a subgoal {lookahead:g} tolerances off takes about {lookahead / stride:.0f} decisions")
        rate = round(float(np.clip(0.4 * found.speed, 0.05, 0.25)), 2)
        yield _learner(1, "short moves are quickly learned", gamma=round(1 - 1 / horizon, 3), updates_per_step=rate)
    yield _schedule(found, 25, 1_000_000, 0.93 if found.body else 0.99)


def _walker(body: Body, tolerance: float, repeat: int) -> Iterator[Choice]:
    if body.action_scale < 1:
        why = f"random actions above {body.action_scale:g} tip the body over, and a gait rocks it more than they do"
        yield Choice({"env.action_scale": _rounded(0.4 * body.action_scale, digits=2)}, why)
    frame = {"orientation": body.orientation, "vectors": [] if body.velocity is None else [body.velocity]}
    inputs = {"body_frame": frame, "observation_range": list(body.steady), "see_goal": False}
    inputs |= {"max_offset": _rounded(3.3 * tolerance, digits=2), "hidden": [128, 128]}
    yield Choice(
        {f"levels.1.options.{key}": value for key, value in inputs.items()},
        "the observation holds a body's orientation, and a gait is the same wherever it faces",
    )
    horizon = max(round(_WALKER_STEPS / repeat), 2)
    pace = {"env.action_repeat": 2, "levels.1.horizon": horizon, "levels.1.random_eps": 0.05, "rollout_batch_size": 8}
    yield Choice(pace, "a stride takes many steps")
    yield Choice({"levels.0.options.spacing": 2, "levels.0.options.lookahead": 3.3}, "near subgoals slow a walker down")
    rates = {"updates_per_step": 0.3, "batch_size": 256, "tau": 0.02}
    yield _learner(
        1, "a gait takes many updates", gamma=round(1 - 1 / horizon, 2), value_bound=10 * horizon // 7, **rates
    )
    yield Choice({"levels.1.replay.progress_bonus": 1.5}, "a body that cannot walk yet meets no subgoal")
    yield Choice({"levels.1.replay.tilt_cost": 4}, "a body that has flipped over stays so")
    yield _relabel(1, "it has to go farther than it has been", real=0.5, future=0.3, achieved=0.2)


def _without_goals(found: Survey) -> Iterator[Choice]:
    level: dict[str, Any] = {"options": {"hidden": [128, 128]}, "replay": {"relabel": {"real": 1}, "warm_up": 1000}}
    if found.task.actions.choices:
        level |= {"policy": "q-network", "random_eps": 0.1, "learner": {"name": "dqn", "tau": 0.01}}
    else:
        level |= {"policy": "actor-critic", "noise_eps": 0, "random_eps": 0, "learner": {"name": "sac", "tau": 0.005}}
    yield Choice({"levels": [level]}, "there are no goals, so the reward is all there is to learn from")
    yield _learner(0, "returns may come late", gamma=0.99, updates_per_step=0.5, batch_size=128)
    yield Choice({"total_steps": 200_000, "rollout_batch_size": 2}, "nothing tells when the task is solved")


def _network(found: Survey) -> dict[str, Any]:
    learner = {"batch_size": 128}
    if found.task.actions.choices:
        options = {"hidden": [128, 128]}
        return {"policy": "q-network", "options": options, "random_eps": 0.2, "learner": learner | {"name": "dqn"}}
    width = 64 if found.task.actions.size <= 8 else 128
    learner |= {"critics": 2}
    return {"policy": "actor-critic", "options": {"hidden": [width] * 3}, "learner": learner}


def _goal(found: Survey) -> Choice:
    space = found.task.goal_space
    settings: dict[str, Any] = {"env.success": "arrival"} if found.task.success == "arrival" else {}  # else still open
    settings["levels.0.goal.low"] = [_rounded(value, decimal.ROUND_FLOOR) for value in space.low]
    settings["levels.0.goal.high"] = [_rounded(value, decimal.ROUND_CEILING) for value in space.high]
    if len({group.tolerance for group in space.groups}) == 1 and 0 < space.tolerance < UNLIMITED:
        settings["levels.0.goal.tolerance"] = _rounded(space.tolerance)
    origin = found.tolerance_from or "the environment's own test"
    return Choice(settings, f"the bounds hold every goal seen, and the tolerance is {origin}")


def _schedule(found: Survey, episodes: int, budget: int, solved: float) -> Choice:
    every = int(np.clip(_rounded(episodes * found.episode_steps, digits=1), 1000, 20_000))
    settings = {"total_steps": budget, "stop_at_success": solved, "steps_per_iteration": every}
    tasks = found.task.fixed_tasks or 1  # which tests take in turn
    return Choice(
        settings | {"evaluation.episodes": max(16 // tasks, 1) * tasks},
        "testing should take the smaller part of the time",
    )


def _learner(h_level: int, reason: str, **settings: Any) -> Choice:
    return Choice({f"levels.{h_level}.learner.{key}": value for key, value in settings.items()}, reason)


def _relabel(h_level: int, reason: str, **weights: float) -> Choice:
    return Choice({f"levels.{h_level}.replay.relabel": weights}, reason)


def _pace(found: Survey) -> str:
    return f"one step moves the achieved goal by {found.speed:.2g} tolerances"


def _within(value: float, least: int, most: int) -> int:
    return round(min(max(value, least), most))


def _rounded(value: float, rounding: str = decimal.ROUND_HALF_EVEN, digits: int = 4) -> float:
    return float(decimal.Context(prec=digits, rounding=rounding).create_decimal(f"{value:.7g}"))
