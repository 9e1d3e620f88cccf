"""A saved agent under other conditions than those of its training."""

from contextlib import closing

import numpy as np

from hrl_rollout.config.models import Config
from hrl_rollout.config.reading import Overrides, load_config, parse_overrides
from hrl_rollout.core.actions import ActionSpace
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import Task
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.contract.entries import with_inputs_of
from hrl_rollout.envs.pools.copies import as_single
from hrl_rollout.envs.pools.opening import has_agents


def with_conditions(config: Config, overrides: Overrides) -> Config:
    changes = parse_overrides(overrides)
    if others := [key for key in changes if key != "obs_noise_coeff" and key.partition(".")[0] != "env"]:
        hint = f" Did you mean --{others[0]} N?" if others[0] in ("episodes", "seed") else ""
        raise UserError(f"A trained agent is scored with other env.* and obs_noise_coeff only, not {others[0]}.{hint}")
    return load_config(config.model_dump(mode="json"), changes) if changes else config


def task_under(config: Config, trained: Config, task: Task) -> Task:
    """The policy keeps its inputs and goal space. How an episode is run and judged follows the new settings."""
    new, old = config.env, trained.env
    if new.history != old.history:
        raise UserError(f"The agent's inputs are those of env.history={old.history}. Train another to change that.")
    if new == old or not config.levels:
        return task
    if new.privileged != old.privileged:
        raise UserError("env.privileged is part of how the agent was trained, and cannot be changed afterwards.")
    actions = scaled(task.actions, new.action_scale / old.action_scale)
    changes: dict[str, object] = {"action_repeat": new.action_repeat, "actions": actions}
    with closing(as_single(new.make())) as env:
        if not has_agents(env):
            found = with_inputs_of(task, describe(env)[0])
            require_fit(task, found, old.action_scale)
            changes |= {name: getattr(found, name) for name in ("success_key", "episode_steps", "fixed_tasks")}
    return task.model_copy(update=changes | {"success": new.success or task.success})


def require_fit(trained: Task, found: Task, action_scale: float) -> None:
    """Refuses an environment in which the policy's inputs or actions would mean something else."""
    now, then = ((task.given_size, task.goal_space.size, task.actions.size) for task in (found, trained))
    if now != then:
        raise UserError(
            f"The run was trained on observations, goals and actions of the sizes {then}, and the environment now has "
            f"{now}. Use the environment that it was trained on."
        )
    given, known = found.actions, scaled(trained.actions, 1 / action_scale)
    slack = 1e-6 * np.abs([known.low, known.high]).max(initial=0) / action_scale  # scaling rounds to float32
    same_choices = (given.choices, given.first, given.parts) == (known.choices, known.first, known.parts)
    if not (same_choices and np.allclose([given.low, given.high], [known.low, known.high], atol=slack)):
        raise UserError(
            f"The run was trained on actions from {known.in_words()}, and the environment has {given.in_words()}. "
            "Use the environment that it was trained on, or map the bounds with Gymnasium's RescaleAction."
        )


def scaled(actions: ActionSpace, factor: float) -> ActionSpace:
    """About their centre."""
    if factor == 1:
        return actions
    if not actions.continuous.any():
        raise UserError("env.action_scale is for continuous actions, and these are discrete. Remove it.")
    reach = np.where(actions.continuous, factor, 1)
    low, high = (actions.from_unit(sign * reach).tolist() for sign in (-1, 1))
    return actions.parse(actions.model_dump() | {"low": low, "high": high})
