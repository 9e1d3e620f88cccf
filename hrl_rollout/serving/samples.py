"""Episodes as a client ships them, and the checks that stand between them and replay."""

from threading import Lock
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StrictBool

from hrl_rollout.core.batch import Batch, Experience, Summary
from hrl_rollout.core.environment import Ending
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.settings import Settings
from hrl_rollout.core.types import DEFAULT_POLICY, Array
from hrl_rollout.envs.contract.calls import Outcome
from hrl_rollout.rollout.headway import made_headway
from hrl_rollout.serving import protocol
from hrl_rollout.serving.actor import Actor
from hrl_rollout.serving.protocol import Limits, Refusal
from hrl_rollout.serving.values import read_numbers, within

MAX_METRICS = 256  # each becomes a column of progress.csv


class _Level(Settings):
    columns: dict[str, list[Any]]
    custom_metrics: list[dict[Annotated[str, Field(pattern=r"^\w[\w ./-]{0,99}$")], float]]
    """One entry per attempt."""


class _Shipment(Settings):
    levels: list[_Level]
    probe: StrictBool = False


def _batches(experience: Experience) -> list[Batch]:
    return [level.policy_batches[DEFAULT_POLICY] for level in experience.levels]


def write_samples(experience: Experience) -> bytes:
    levels = [
        {"columns": dict(batch), "custom_metrics": [summary.custom_metrics for summary in batch.summaries]}
        for batch in _batches(experience)
    ]
    return protocol.encode({"levels": levels, "probe": experience.probe})


class SampleReader:
    """Lets through only what has the form that the server's own worker would have recorded."""

    def __init__(self, actor: Actor, limits: Limits) -> None:
        self._actor = Actor(actor.config.model_copy(update={"callbacks": None}), actor.task, actor.snapshot)
        self._task = actor.task
        self._limits = limits
        self._examples: list[Batch] = []
        self._metrics: set[str] = set()
        self._lock = Lock()

    def read(self, body: bytes) -> Experience:
        with self._lock:  # one at a time, since parsed JSON is many times the size of its text
            shipment: _Shipment = protocol.parse(_Shipment, protocol.decode(body))
            depth = len(self._actor.config.levels)
            _require(len(shipment.levels) == depth, f"levels must have {depth} entries, one per level, top first.")
            self._examples = self._examples or self._record_example(shipment.levels[0])
            levels: list[Batch] = []
            for h_level, (level, example) in enumerate(zip(shipment.levels, self._examples, strict=True)):
                where = f"levels.{h_level}"
                batch = _read_columns(level, example, where)
                attempts = _split_attempts(batch, levels[-1] if levels else None, where)
                _require(len(level.custom_metrics) == len(attempts), f"{where}.custom_metrics needs one per attempt.")
                child = self._actor.agent().policy.levels()[h_level] if h_level else None
                summaries = [_summary(*pair, child) for pair in zip(attempts, level.custom_metrics, strict=True)]
                levels.append(Batch(batch, summaries=summaries))
            self._check_lowest(levels[-1], f"levels.{depth - 1}")
            names = self._metrics.union(*(metrics for level in shipment.levels for metrics in level.custom_metrics))
            _require(len(names) <= MAX_METRICS, f"A run takes at most {MAX_METRICS} names in custom_metrics.")
            self._metrics = names
            return Experience(levels, shipment.probe)

    def _record_example(self, top: _Level) -> list[Batch]:
        """One step from the shipment's first state shows each level's columns, those that its policy adds included."""
        task = self._task
        state, goal = (read_numbers(top.columns.get(n, [])[:1], f"levels.0.{n}").ravel() for n in ("obs", "goal"))
        _require(len(state) == task.state_size, f"levels.0.obs must have rows of {task.state_size} numbers.")
        _require(len(goal) == task.goal_space.size, f"levels.0.goal must have rows of {task.goal_space.size} numbers.")
        observation, achieved = np.split(state[: task.sensed_size], [task.observation_size])
        observation = np.resize(observation, task.given_size)  # pictures come in larger than a state holds them
        raw: Any = observation if task.one_hot_from is None else task.one_hot_from
        if len(goal):
            raw = {"observation": observation, "achieved_goal": achieved, "desired_goal": goal}
            raw |= dict.fromkeys(task.extra_keys, np.zeros(0))  # `observation` holds them already
        episode = self._actor.training_episode(raw)
        episode.tell(Outcome(raw, 0.0, False, True, {}))
        return _batches(episode.experience())

    def _check_lowest(self, batch: Batch, where: str) -> None:
        steps, repeat, most = batch["steps"], self._task.action_repeat, self._limits.episode_steps
        _require(((steps >= 1) & (steps <= repeat)).all(), f"{where}.steps must be from 1 to {repeat}.")
        _require(steps.sum() <= most, f"The episode has more than {most:,} steps, which is the limit episode_steps.")
        _require(within(batch["actions"], self._task.actions), f"{where}.actions must lie in the action space.")


def _read_columns(level: _Level, example: Batch, where: str) -> Batch:
    rows, columns = len(level.columns.get("t", ())), {}
    _require(rows > 0, f"{where}.t is missing or empty.")
    for name, like in example.items():
        _require(name in level.columns, f"{where} lacks the column {name}.")
        numbers, shape = read_numbers(level.columns[name], f"{where}.{name}"), (rows, *like.shape[1:])
        _require(numbers.shape == shape, f"{where}.{name} must have shape {shape}, not {numbers.shape}.")
        column = columns[name] = numbers.astype(like.dtype)
        _require(like.dtype.kind == "f" or (column == numbers).all(), f"{where}.{name} must be of type {like.dtype}.")
    return Batch(columns)


def _split_attempts(batch: Batch, parent: Batch | None, where: str) -> list[Batch]:
    """The top's one episode, or a lower level's one attempt per step of its parent."""
    ending = batch["ending"]
    for name in ("ending", "child_ending"):
        _require(np.isin(batch[name], range(Ending.TERMINATED + 1)).all(), f"{where}.{name} holds an unknown ending.")
    ends, wanted = np.flatnonzero(ending) + 1, 1 if parent is None else parent.rows
    _require(len(ends) == wanted and ends[-1] == batch.rows, f"{where}.ending must mark {wanted} whole attempts.")
    lengths = np.diff(ends, prepend=0)
    starts = ends - lengths
    derived: dict[str, Array] = {
        "t": np.arange(batch.rows) - starts.repeat(lengths),
        "eps_id": np.arange(wanted).repeat(lengths),
        "terminateds": ending == Ending.TERMINATED,
        "truncateds": (ending != Ending.NONE) & (ending != Ending.TERMINATED),
    }
    for name, column in derived.items():
        _require(np.array_equal(batch[name], column), f"{where}.{name} does not agree with the column ending.")
    _require(np.array_equal(batch["obs"][1:], batch["new_obs"][:-1]), f"{where}.obs must follow on from new_obs.")
    if parent is not None:
        spent = np.add.reduceat(batch["steps"], starts)
        _require(np.array_equal(spent, parent["steps"]), f"{where}.steps must add up to its parent's.")
    return [batch.take(slice(start, end)) for start, end in zip(starts, ends, strict=True)]


def _summary(attempt: Batch, custom_metrics: dict[str, float], child: Policy | None) -> Summary:
    """Worked out from the rows, so that the log cannot disagree with replay. The top level is no `child`."""
    reward = float(attempt["rewards"].sum())
    read_numbers(list(custom_metrics.values()), "custom_metrics")
    return Summary(
        length=attempt.rows,
        reward=reward,
        success=_child_succeeded(attempt, child) if child else bool(attempt["success"][-1]),
        masked_success=bool(attempt["reached"][-1]),
        subgoals_achieved=int(attempt["child_reached"].sum()),
        mean_q=float(attempt["q"].mean()) if "q" in attempt else None,
        agent_rewards=[(DEFAULT_POLICY, reward)],
        custom_metrics=custom_metrics,
    )


def _child_succeeded(attempt: Batch, child: Policy) -> bool:
    states = np.concatenate([attempt["obs"][:1], attempt["new_obs"]])
    on_its_way = not child.timed and made_headway(child.goal_space, states, attempt["goal"][-1], attempt["mask"][-1])
    return bool(attempt["reached"][-1]) or on_its_way


def _require(holds: object, message: str) -> None:
    if not holds:
        raise Refusal(422, message)
