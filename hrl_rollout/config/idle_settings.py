"""Warnings of settings that can have no effect on a level."""

from collections.abc import Iterator

from hrl_rollout.config.models import LevelSettings
from hrl_rollout.core.errors import warn
from hrl_rollout.core.learner import DdpgOptions
from hrl_rollout.core.policy import Policy
from hrl_rollout.policies.network_policy import NetworkPolicy
from hrl_rollout.replay.scoring import Rules

_BONUSES = "replay.motion_bonus replay.motion_bonus_rows replay.partial_credit replay.progress_bonus replay.tilt_cost"


def warn_of_idle_settings(where: str, level: LevelSettings, policy: Policy, rules: Rules | None) -> None:
    """`rules` are those of the level's replay, if it has one."""
    parts = {"": level, "learner": level.learner, "replay": level.replay, "options": policy.options}

    def asked_for(key: str) -> bool:  # by value, since a saved config has every default written out
        part, _, name = key.rpartition(".")
        settings = parts[part]
        return bool(value := getattr(settings, name)) and value != type(settings).model_fields[name].default

    told: set[str] = set()
    for keys, reason in _idle(level, policy, rules):
        if idle := [key for key in keys.split() if key not in told and asked_for(key)]:
            verb, them = ("have", "them") if len(idle) > 1 else ("has", "it")
            warn(f"{where}: {', '.join(idle)} {verb} no effect {reason}. Remove {them}.")
            told.update(idle)


def _idle(level: LevelSettings, policy: Policy, rules: Rules | None) -> Iterator[tuple[str, str]]:
    """Keys that nothing would read, and why."""
    learner, replay, goals = level.learner, level.replay, policy.goal_space.size
    if isinstance(policy, NetworkPolicy):
        if policy.action_space.choices:
            yield "noise_eps", "on discrete actions, which explore by random_eps"
        if not goals:
            yield "options.max_offset options.close_up options.octaves", "without goals"
    if learner is None or rules is None:
        yield " ".join(f"replay.{key}" for key in type(replay).model_fields), "unless a learner learns from replay"
        return
    if not goals:
        yield "replay.moved_share replay.absorbing_goal", "without goals"
    if not rules.value_bound:
        yield f"{_BONUSES} learner.value_bound", "under a dense reward" if goals else "without goals"
    if not getattr(policy.options, "body_frame", None):
        yield "replay.tilt_cost", "without a body_frame"
    if policy.child_policy and policy.action_space.choices:
        yield "replay.count_steps", "on skills, whose steps always count"
    if not (rules.subgoal_space and rules.value_bound):
        yield "replay.count_steps", "except on a parent under sparse rewards"
    if not replay.motion_bonus:
        yield "replay.motion_bonus_rows", "without a motion_bonus"
    if not (replay.moved_share or replay.motion_bonus or replay.partial_credit):
        yield "replay.moved_dims", "without moved_share, motion_bonus or partial_credit"
    if (kind := level.trained_by) and kind.heeds_only_options:
        undeclared = [key for key in DdpgOptions.model_fields if key not in kind.Options.model_fields]
        yield " ".join(f"learner.{key}" for key in undeclared), f"under {learner.name}"
        if learner.eta == 1:
            yield "learner.forward_hidden", "unless eta is below 1"
