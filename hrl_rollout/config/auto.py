"""`levels: auto`: measure the task, and choose the settings that the user has not."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from threadpoolctl import threadpool_limits

from hrl_rollout.auto.plan import Choice, DatasetUse
from hrl_rollout.auto.rules import choose
from hrl_rollout.auto.survey import Survey, survey
from hrl_rollout.config import checked
from hrl_rollout.config.env_settings import EnvSettings
from hrl_rollout.core.errors import UserError
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.checker.checkup import blaming, check
from hrl_rollout.envs.contract.checker.finding import GO_ON
from hrl_rollout.envs.contract.checker.wrappers import hidden_goals
from hrl_rollout.envs.pools.copies import OneCopy, as_single
from hrl_rollout.envs.pools.opening import has_agents


def measure(settings: EnvSettings) -> Survey:
    env = as_single(settings.make())
    try:
        if has_agents(env):
            raise UserError("`auto` measures an environment of one agent. For this one, write `levels` yourself.")
        if settings.goal and settings.checks == "stop" and (hidden := next(hidden_goals(env), None)):
            raise UserError(f"{hidden.text} {GO_ON}")  # or settings without hindsight would be chosen
        with blaming(settings.id or settings.factory), threadpool_limits(1):  # the same sums on any number of cores
            checkup = check(env, brief=True, wants_goals=settings.goal is not None)
            found = survey(env, settings.effector, checkup)
        found = found._replace(task=found.task.hiding(settings.privileged))
    except BaseException:
        calls.close(env)
        raise
    checked.leave(settings, env, checkup)
    return found._replace(could_be_sparse=False) if isinstance(env, OneCopy) else found  # which takes a wrapper


def chosen_settings(data: Mapping[str, Any], later: Collection[str]) -> tuple[dict[str, Any], list[str]]:
    """Settings by dotted key for all that `data` leaves open, and lines that explain them.

    `later` are keys that the user sets afterwards, which the lines leave out.
    """
    stated = [f"{key}.{name}" for key, part in data.items() if isinstance(part, dict) for name in part]
    stated += [key for key, part in data.items() if not isinstance(part, dict) and key != "levels"]
    if isinstance(tests := data.get("evaluation"), dict) and tests.get("episodes") == 0:
        stated.append("stop_at_success")
    env = EnvSettings.parse(data.get("env"), "env")
    found = measure(env)
    use: DatasetUse = None
    if isinstance(dataset := data.get("dataset"), dict) and dataset.get("path"):
        use = "only" if data.get("total_steps") == 0 else "too"
    if data.get("curriculum_sampling") or "curriculum.name" in stated:
        stated += ["curriculum.name", "curriculum.options"]
    repeat = env.action_repeat if "action_repeat" in env.model_fields_set else None
    choices = choose(found, repeat, use, data.get("minimise", "time"))
    lines = [f"Measured the task in {found.steps:,} steps, which are not learned from, and chose:"]
    lines += [line for choice in choices if (line := _in_words(choice, [*stated, *later]))]
    if found.unpriced_cost and "budgets.cost" not in stated:
        lines.append(
            "info['cost'] has no budget. To keep an episode's sum of it under X on average, set budgets.cost=X."
        )
    return {key: value for choice in choices for key, value in choice.settings.items() if key not in stated}, lines


def _in_words(choice: Choice, stated: Collection[str]) -> str | None:
    kept = {
        key: value
        for key, value in choice.settings.items()
        if not any(f"{key}.".startswith(f"{own}.") for own in stated)
    }
    if "levels" in kept:
        count = ("One level", "Two levels")[len(kept["levels"]) - 1]
        return f"  {count}, {' over '.join(map(_level_in_words, kept['levels']))}: {choice.reason}."
    shown = [f"{key}={_text(value)}" for key, value in kept.items() if not key.endswith((".low", ".high"))]
    return f"  {' '.join(shown)}: {choice.reason}." if shown else None


def _level_in_words(level: Mapping[str, Any]) -> str:
    if "learner" not in level:
        return str(level["policy"])
    widths = level["options"]["hidden"]
    return f"{level['learner'].get('name', 'ddpg').upper()} with {len(widths)}×{widths[0]}"


def _text(value: Any) -> str:
    return json.dumps(value).replace('"', "")
