"""What a few episodes show of a task. Distances are in goal tolerances, so that units do not matter."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from hrl_rollout.auto.body import Body, correlations, find_body
from hrl_rollout.auto.effector import Manipulation, find_manipulation, is_heading
from hrl_rollout.auto.joints import is_jointed
from hrl_rollout.auto.layouts import ChangingWalls, find_changing_walls
from hrl_rollout.auto.memory import needed_past
from hrl_rollout.auto.walls import Walls
from hrl_rollout.core.goal_space import GoalGroup, GoalSpace
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.adapter import has_success_test, success_test
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.contract.checker.checkup import Checkup, check
from hrl_rollout.envs.contract.measuring import UNLIMITED
from hrl_rollout.envs.contract.trials import Trial, run_trial

_LONGEST = 2000  # steps, to see an episode end
_NUDGES, _NUDGE_STEPS, _FELT = 12, 6, 0.01
_ALIKE = 0.7  # the correlation of a velocity with moves, which a wall lowers
_STEERED, _STEERING_STEPS, _STALLED_STEPS, _GROPING_STEPS = 12, 150, 25, 120


class Survey(NamedTuple):
    task: Task
    steps: int
    """Those that the survey took."""
    episode_steps: int
    sparse: bool = False
    tolerance_from: str | None = None
    """Where a tolerance came from, if not from the environment's own test, as the end of a sentence about it."""
    passive_dims: tuple[int, ...] = ()
    """The goal dimensions that a few actions seldom move, such as a block's."""
    speed: float = 0.0
    """How far one step moves the achieved goal, when it tries."""
    distance: float = 0.0
    """From the start to the goal, in the farther episodes."""
    blocked: float | None = None
    """The share of episodes in which steering straight at the goal got stuck.

    None unless the goal is a position, and where it is a jointed arm's tip, which gets stuck without any wall.
    """
    body: Body | None = None
    reached: bool = False
    """Whether any episode met its goal."""
    has_costs: bool = False
    could_be_sparse: bool = False
    """The reward is dense and follows from the goals alone, and the environment can test any pair of goals too."""
    objects: tuple[tuple[int, ...], ...] = ()
    """The passive dimensions that are positions, object by object."""
    effector: tuple[int, ...] | None = None
    """Where the state has the position of what moves them."""
    longest_stride: float = 0.0
    """What one step in ten exceeds, of those that `speed` is the median of."""
    past: int = 0
    """How many earlier steps it takes to predict the next observation."""
    unpriced_cost: bool = False
    """Steps report an `info["cost"]`, which `compute_reward` does not read."""
    position: tuple[int, ...] | None = None
    """Its dimensions, where the goal is a position and that position's velocity. Lengths are then the position's."""
    walls: Walls | None = None
    """What the effector had to go round."""
    effector_stride: float = 0.0
    """How far one step moves the effector, when it tries."""
    effector_observations: tuple[int, ...] = ()
    """Those that describe it, and no object."""
    touch: float | None = None
    """The smallest gap at which it moved an object."""
    changing_walls: ChangingWalls | None = None
    """Looked for where steering got stuck, unless the agent has yet to learn to walk."""


class _Walks:
    """Short episodes, as flat rows. With `dims`, it is as if the task's goal had only those."""

    def __init__(self, env: GymEnv, task: Task, dims: Sequence[int] | None = None) -> None:
        self.env, self.task, self.steps = env, task, 0
        self._flatten = task.flatten
        self._columns: Any = slice(None)
        if dims:
            self.task = task.model_copy(update={"goal_space": task.goal_space.only(dims)})
            self._columns = np.append(np.arange(task.state_size), np.add(dims, task.state_size))

    def __call__(self, seed: int, steps: int, act: Callable[[list[Array]], Any]) -> Array:
        """`act` gets the rows so far, and may end the walk by giving None."""
        task = self.task
        rows = [self._flatten([calls.reset(self.env, seed)])[0, self._columns]]
        while len(rows) <= steps and (action := act(rows)) is not None:
            outcome = calls.step(self.env, task.actions.for_simulator(action))
            rows.append(self._flatten([outcome.observation])[0, self._columns])
            if outcome.terminated or outcome.truncated:
                break
        self.steps += len(rows) - 1
        path = np.asarray(np.nan_to_num(rows), float)
        path[:, task.layout.pictures] = 0  # no pixel is a position or a velocity
        return path


@calls.no_exit()
def survey(env: GymEnv, effector: tuple[int, ...] | None = None, checkup: Checkup | None = None) -> Survey:
    """`effector` is the one that the user has named, and `checkup` a brief one that was already made."""
    checkup = checkup or check(env, brief=True)
    task, reward, trials, _ = checkup
    if not (task.episode_steps or all(trial.ended for trial in trials)):
        trials = [*trials, run_trial(env, task, reward, 0, _LONGEST)]
    spent = sum(len(trial.outcomes) for trial in trials)
    length = task.episode_steps or max(len(trial.outcomes) for trial in trials)
    past = needed_past(walk := _Walks(env, task), task)
    spent += walk.steps
    reports_cost = any("cost" in outcome.info for trial in trials for outcome in trial.outcomes)
    if reward is None:
        return Survey(task, spent, length, past=past, unpriced_cost=reports_cost)

    space, origin = _with_bounds(task.goal_space, trials), None
    if success_test(env, reward) is None and len(space.groups) == 1:
        tolerance = _tolerance_from_successes(trials)
        origin = "lies between the farthest success and the nearest miss" if tolerance else "is a guess, so check it"
        group = GoalGroup(dims=space.groups[0].dims, tolerance=tolerance or space.tolerance)
        space = GoalSpace.parse(space.model_dump() | {"groups": [group]})
    walk = _Walks(env, task := task.model_copy(update={"goal_space": space}))
    pushes, shifts = _nudge(walk, past)
    paths = [trial.goals("achieved_goal") for trial in trials]
    passive = _passive_dims(space, shifts, np.concatenate(paths))
    position = None if passive or _is_position(space) else _beside_its_velocity(space, paths)
    dims = list(position or range(space.size))
    placed, paths = _Walks(env, task, dims), [path[:, dims] for path in paths]
    goals = space.centred(np.array([trial.goals("desired_goal")[0] for trial in trials]))[:, dims]
    distances = distance(place := placed.task.goal_space, np.array([path[0] for path in paths]), goals)
    blocked = body = None
    if not passive and _is_position(place):
        blocked, steered = _steer(placed, pushes, shifts[..., dims], past)
        body = find_body(placed, placed.task) if blocked else None
        paths = paths if body else steered
        if blocked and not body and is_jointed(placed, placed.task):
            blocked = None
    strides = np.concatenate([[0.0], *(distance(place, path[:-1], path[1:]) for path in paths)])
    strides = strides[strides >= strides.mean()]
    objects, effector, walls, stride, own, touch = (
        find_manipulation(walk, task, effector) if passive else Manipulation()
    )
    speed = float(np.median(strides))
    changing_walls = find_changing_walls(placed, placed.task, speed) if blocked and not body else None
    return Survey(
        task,
        steps=spent + walk.steps + placed.steps,
        episode_steps=length,
        sparse=reward.sparse,
        tolerance_from=origin,
        passive_dims=passive,
        speed=speed,
        distance=float(np.quantile(distances, 0.75)),
        blocked=blocked,
        body=body,
        reached=any(any(trial.successes) for trial in trials),
        has_costs=reward.has_costs,
        unpriced_cost=reports_cost and "cost" not in reward.reads,
        could_be_sparse=has_success_test(env) and not (reward.sparse or reward.needs_info or checkup.problems),
        objects=tuple(tuple(map(space.dims.index, each)) for each in objects),
        effector=effector,
        longest_stride=float(np.quantile(strides, 0.9)),
        past=past,
        position=position,
        walls=walls,
        effector_stride=stride,
        effector_observations=own,
        touch=touch,
        changing_walls=changing_walls,
    )


def distance(space: GoalSpace, achieved: Array, goal: Array) -> Array:
    """In tolerances, by the group that is farthest off: (..., goal) to (...)."""
    return np.asarray(np.max(_by_group(space, space.offset(achieved, goal)), 0))


def _by_group(space: GoalSpace, offset: Array) -> list[Array]:
    return [np.linalg.norm(offset[..., group.dims], axis=-1) / max(group.tolerance, 1e-12) for group in space.groups]


def _nudge(walk: _Walks, past: int, starts: int = _NUDGES) -> tuple[Array, Array]:
    """From each of some starts, hold two actions in turn: (starts, 2, action) and the (starts, 2, goal) shifts."""
    actions, space, rng = walk.task.actions, walk.task.goal_space, np.random.default_rng(0)
    if actions.choices:
        held = np.array([rng.choice(actions.choices, 2, replace=actions.choices < 2) for _ in range(starts)])
        pushes = np.eye(actions.choices)[held]
    else:
        pushes = rng.uniform(-1, 1, (starts, 1, actions.size)) * np.array([[1], [-1]])
        held = actions.from_unit(pushes)
    shifts = np.zeros((starts, 2, space.size))
    for seed, turn in np.ndindex(starts, 2):
        rows = walk(seed, _NUDGE_STEPS + past, lambda _, action=held[seed, turn]: action)  # type: ignore[misc]
        path = space.project(rows)
        offsets = space.offset(path[:1], path)
        shifts[seed, turn] = offsets[np.abs(offsets).sum(1).argmax()]  # the farthest, as a switch may flip back
    return pushes, shifts


def _passive_dims(space: GoalSpace, shifts: Array, achieved: Array) -> tuple[int, ...]:
    """A block that settles or falls does so under either action, so only the difference counts.

    A car's heading shows none either, as reversing with the opposite lock turns it the same way.
    """
    felt = np.array(_by_group(space, shifts[:, 0] - shifts[:, 1])) > _FELT
    if felt.any(0).mean() < 0.5:
        return tuple(range(space.size))
    if felt.mean(1).max() < 0.75:  # each action has a part of its own, as with switches
        return ()
    parts = [group for group, own in zip(space.groups, felt, strict=True) if own.mean() < 0.5 and len(group.dims) > 1]
    objects = [group for group in parts if group.tolerance < UNLIMITED and not is_heading(achieved[:, group.dims])]
    return tuple(dim for group in objects for dim in group.dims)


def _is_position(space: GoalSpace) -> bool:
    return space.size <= 3 and {(group.metric, group.tolerance) for group in space.groups} == {
        ("euclidean", space.tolerance)
    }


def _beside_its_velocity(space: GoalSpace, paths: Sequence[Array]) -> tuple[int, ...] | None:
    """Two or three dimensions that are a position, if each of the others goes with its moves, or with their length."""
    moves = np.concatenate([np.diff(path, axis=0) for path in paths])
    after = np.concatenate([path[1:] for path in paths])
    lengths = {dim for group in space.groups if group.metric == "euclidean" for dim in group.dims}
    for width, first in product((2, 3), range(space.size)):
        dims = list(range(first, first + width))
        if set(dims) <= lengths and space.size > width and _is_position(space.only(dims)):
            own = np.column_stack([moves[:, dims], np.linalg.norm(moves[:, dims], axis=1)])
            if (correlations(np.delete(after, dims, axis=1), own).max(1) > _ALIKE).all():
                return tuple(dims)
    return None


def _steer(walk: _Walks, pushes: Array, shifts: Array, past: int) -> tuple[float, list[Array]]:
    """Push toward the goal as the nudges suggest. Returns the share that got stuck, and the paths up to there."""
    actions = walk.task.actions
    menu = np.arange(actions.choices) if actions.choices else None
    if actions.parts and not actions.continuous.all():
        menu, effect = _telling_actions(walk, past)
    else:
        effect = np.linalg.lstsq(pushes.reshape(2 * _NUDGES, -1), shifts.reshape(2 * _NUDGES, -1), rcond=None)[0]
    paths, stuck = [], 0
    for seed in range(_STEERED):
        pilot = _Pilot(walk.task, effect, menu, np.random.default_rng(seed))
        paths.append(walk.task.goal_space.project(walk(seed, _STEERING_STEPS + _GROPING_STEPS, pilot))[: pilot.steered])
        if pilot.stuck and past:  # at full strength, lag and momentum may only have made it circle the goal
            pilot = _Pilot(walk.task, effect, menu, np.random.default_rng(seed), past)
            walk(seed, _STEERING_STEPS + _GROPING_STEPS, pilot)
        stuck += pilot.stuck
    return stuck / _STEERED, paths


def _telling_actions(walk: _Walks, past: int) -> tuple[Array, Array]:
    """Those that moved the goal well, and where to. No linear model fits a switch that changes what other parts do."""
    pushes, shifts = (np.concatenate(each) for each in _nudge(walk, past, 4 * _NUDGES))
    lengths = np.linalg.norm(shifts, axis=1)
    strong = lengths >= 0.9 * lengths.mean()
    return walk.task.actions.from_unit(pushes[strong]), shifts[strong]


class _Pilot:
    """Steers by one linear model. That fails at a wall, but also on a jointed arm, which groping then brings nearer."""

    def __init__(self, task: Task, effect: Array, menu: Array | None, rng: np.random.Generator, past: int = 0) -> None:
        """With a `menu` of actions to pick from, `effect` has a row for each.

        Told of a `past` that matters, it aims from where it is coasting to, and eases off near the goal.
        """
        self._menu, self._past = menu, past
        self._task, self._effect, self._inverse, self._rng = task, effect, np.linalg.pinv(effect, 0.05), rng
        self._gaps: list[float] = []
        self._action: Any = None
        self.steered: int | None = None
        """The rows before it stalled."""

    @property
    def stuck(self) -> bool:
        """Near the goal, it may only have overshot."""
        gaps = self._gaps
        if self.steered is None:  # it may have crept along a wall until the episode ended
            return _STALLED_STEPS < len(gaps) <= _STEERING_STEPS and min(gaps) > max(2, 0.5 * gaps[0])
        return min(gaps) > max(2, 0.15 * gaps[0], 0.6 * min(gaps[: self.steered]))

    def __call__(self, rows: list[Array]) -> Any:
        space, actions, gaps = self._task.goal_space, self._task.actions, self._gaps
        offset = space.offset(space.project(rows[-1]), rows[-1][-space.size :])
        gaps.append(float(np.linalg.norm(offset)) / space.tolerance)
        if self.steered is None and _stalled(gaps):
            self.steered = len(gaps)
        if gaps[-1] <= 1 or len(gaps) > (_STEERING_STEPS if self.steered is None else self.steered + _GROPING_STEPS):
            return None
        if self.steered is not None:
            if len(gaps) == self.steered or gaps[-1] >= gaps[-2]:
                self._action = actions.sample(self._rng)
            return self._action
        if self._past:
            offset -= (2 + self._past) * space.offset(*space.project(np.array([rows[0], *rows][-2:])))
        if self._menu is not None:
            headway = self._effect @ offset / np.maximum(np.linalg.norm(self._effect, axis=1), 1e-12)
            return self._menu[headway.argmax()]
        push = offset @ self._inverse / (1 + self._past / 2)
        return actions.from_unit(push / max(np.abs(push).max(), 1 if self._past else 1e-12))


def _stalled(gaps: Sequence[float]) -> bool:
    return len(gaps) > _STALLED_STEPS and min(gaps[-_STALLED_STEPS:]) > min(gaps[:-_STALLED_STEPS]) - 0.2


def _with_bounds(space: GoalSpace, trials: Sequence[Trial]) -> GoalSpace:
    """Wide enough for all that was achieved, too."""
    seen = np.nan_to_num(np.concatenate([[space.low, space.high], *(trial.goals("achieved_goal") for trial in trials)]))
    return GoalSpace.parse(space.model_dump() | {"low": seen.min(0).tolist(), "high": seen.max(0).tolist()})


def _tolerance_from_successes(trials: Sequence[Trial]) -> float | None:
    """Midway between the farthest success and the nearest failure, if one distance separates the two."""
    achieved = np.concatenate([trial.goals("achieved_goal")[1:] for trial in trials])
    goals = np.reshape([goal for trial in trials for goal in trial.scored_goals], achieved.shape)
    gaps, success = np.linalg.norm(achieved - goals, axis=1), np.concatenate([trial.successes for trial in trials]) > 0
    if success.all() or not success.any() or gaps[success].max() > gaps[~success].min():
        return None
    return float(gaps[success].max() + gaps[~success].min()) / 2
