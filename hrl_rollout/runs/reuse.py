"""Starting a policy from one that another run trained, perhaps on a task with fewer observations."""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

import numpy as np

from hrl_rollout.config.models import Config
from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.core.goal_encoder import EncodedSpace, learning_encoder
from hrl_rollout.core.init_from import InitFrom
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import State
from hrl_rollout.policies.network_policy import NetworkPolicy
from hrl_rollout.policies.skills import SkillsPolicy
from hrl_rollout.policies.widening import widened
from hrl_rollout.runs.loading import open_run

Columns = Mapping[int, int]
"""Where the columns of one task's state lie in another's. Those that it lacks are left out."""


def start_from_others(config: Config, policies: Mapping[str, Policy]) -> None:
    """Fill each level that has an `init_from`, and each saved child among skills."""
    for name, level in config.policies.items():
        policy = policies[name]
        if level.init_from:
            _start_from(level.init_from, config.seed, policy)
        elif isinstance(policy, SkillsPolicy):
            for saved, child in policy.saved_children:
                _start_from(saved, config.seed, child)


def _start_from(saved: InitFrom, seed: int, policy: Policy) -> None:
    run = saved.folder(seed)
    levels = list(open_run(run).policies.values())
    if saved.level >= len(levels):
        raise UserError(f"init_from.level: {run} has {len(levels)} levels, counted from 0.")
    source, where = levels[saved.level], f"init_from: level {saved.level} of {run}"
    columns = _columns(source.task, policy.task)
    unlike = [
        f"{name} is {there} there and {here} here"
        for name, there, here in _must_match(source, policy, columns)
        if there != here
    ]
    if unlike:
        raise UserError(f"{where} does not fit: {', '.join(unlike[:3])}. Make them equal.")
    _check_meaning(source, policy, where)
    if isinstance(source, NetworkPolicy) and isinstance(policy, NetworkPolicy):
        policy.set_state(_for_these_inputs(source, policy, columns, where))
    else:
        policy.set_state(source.get_state())


def _columns(old: Task, new: Task) -> Columns:
    """Entries go by name, and each may have grown at its end."""
    by_name = bool(old.layout.entries and new.layout.entries)
    theirs, ours = (_entries(task, by_name) for task in (old, new))
    return {was: now for name in theirs for was, now in zip(theirs[name], ours.get(name, ()), strict=False)}


def _entries(task: Task, by_name: bool) -> dict[str | None, range]:
    """The columns of each vector of the observation, and under None those of the achieved goal."""
    vectors = {entry.name: entry.size for entry in task.layout.entries if not (entry.picture or entry.is_goal)}
    sizes = vectors if by_name else {"observation": task.vector_size}
    entries = zip(sizes.items(), accumulate(sizes.values()), strict=True)
    goal = range(task.observation_size, task.sensed_size)
    return {None: goal, **{name: range(end - size, end) for (name, size), end in entries}}


def _must_match(source: Policy, policy: Policy, columns: Columns) -> Iterator[tuple[str, Any, Any]]:
    """Each thing by name, as it was and as it is."""
    old, new = source.task, policy.task
    yield "the policy", type(source).__name__, type(policy).__name__
    yield "env.history", old.history, new.history
    if not isinstance(source, NetworkPolicy) or source.senses.networks or learning_encoder(source.goal_space):
        yield "the state size", old.state_size, new.state_size
    yield "env.privileged", old.layout.privileged, new.layout.privileged
    for part, name in (("dims", "the goal's"), ("origins", "the effector's")):
        was, now = (getattr(each.goal_space, part) for each in (source, policy))
        if tuple(map(columns.get, was)) != now:
            yield f"{name} place in the state", f"{was} of {old.sensed_size}", f"{now} of {new.sensed_size}"
    yield "goal.encoder", _encoder_of(source), _encoder_of(policy)
    yield "the action size", source.action_space.size, policy.action_space.size
    theirs, ours = (each.options.model_dump(mode="json", exclude={"observation_range"}) for each in (source, policy))
    for name in theirs:
        yield f"options.{name}", theirs[name], ours.get(name)


def _encoder_of(policy: Policy) -> str | None:
    return policy.goal_space.describe_encoder() if isinstance(policy.goal_space, EncodedSpace) else None


def _for_these_inputs(source: NetworkPolicy, policy: NetworkPolicy, columns: Columns, where: str) -> State:
    if lost := [column for column in source.observed if columns.get(column, -1) not in policy.observed]:
        raise UserError(
            f"{where} saw observation {lost[0]}, and this level does not. The task must give the same entries, each "
            "at least as long, and options.observation_range must hold them."
        )
    if source.senses.networks.keys() != policy.senses.networks.keys():
        raise UserError(f"{where} does not fit: only one of the two sees pictures. See options.observation_range.")
    kept = np.array([policy.observed.index(columns[column]) for column in source.observed], int)
    added = len(policy.observed) - len(kept)
    if policy.input_size != source.input_size + added or (added and source.senses.networks):
        raise UserError(
            f"{where} has {source.input_size} inputs, and this level {policy.input_size}. With env.history, pictures "
            "or features of your own, none can be added. Set options.observation_range to what it saw."
        )
    return widened(source, policy, kept) if added else source.get_state()


def _check_meaning(source: Policy, policy: Policy, where: str) -> None:
    theirs, ours = _meaning_of_actions(source), _meaning_of_actions(policy)
    for name in theirs:
        if ours[name] != theirs[name]:
            change = f"{where} learned with {name} {theirs[name]}, and now has {ours[name]}."
            if policy.frozen:
                raise UserError(f"{change} A frozen level cannot adapt to that. Make them equal.")
            warn(f"{change} Its actions will have another effect than they had.")
    was, now = (np.subtract(each.goal_space.high, each.goal_space.low) for each in (source, policy))
    if getattr(source.options, "octaves", 0) and not np.allclose(was, now):
        warn(f"{where} saw its octaves over other bounds. Give this level its goal.low and goal.high.")


def _meaning_of_actions(policy: Policy) -> State:
    return {"the action bounds": policy.action_space.in_words(), "env.action_repeat": policy.task.action_repeat}
