"""A saved agent under other conditions than those of its training."""

import numpy as np

from hrl_rollout.config.models import Config
from hrl_rollout.config.reading import Overrides, load_config, parse_overrides
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import ActionSpace, Task
from hrl_rollout.envs.adapter import describe
from hrl_rollout.envs.opening import is_plain


def with_conditions(config: Config, overrides: Overrides) -> Config:
    changes = parse_overrides(overrides)
    if others := [key for key in changes if key != "obs_noise_coeff" and key.partition(".")[0] != "env"]:
        hint = f" Did you mean --{others[0]} N?" if others[0] in ("episodes", "seed") else ""
        raise UserError(f"A trained agent is scored with other env.* and obs_noise_coeff only, not {others[0]}.{hint}")
    return load_config(config.model_dump(mode="json"), changes) if changes else config


def task_under(config: Config, trained: Config, task: Task) -> Task:
    """The policy keeps its inputs and goal space. How an episode is run and judged follows the new settings."""
    new, old = config.env, trained.env
    if new == old or not config.levels:
        return task
    changes: dict[str, object] = {"action_repeat": new.action_repeat}
    if new.action_scale != old.action_scale:
        changes["actions"] = _widened(task.actions, new.action_scale / old.action_scale)
    if is_plain(env := new.make()):
        found = describe(env)[0]
        changes |= {name: getattr(found, name) for name in ("success_key", "episode_steps", "fixed_tasks")}
    env.close()
    return task.model_copy(update=changes | {"success": new.success or task.success})


def _widened(actions: ActionSpace, factor: float) -> ActionSpace:
    if actions.choices:
        raise UserError("env.action_scale is for continuous actions, and these are discrete. Remove it.")
    low, high = (actions.from_unit(np.full(actions.size, sign * factor)).tolist() for sign in (-1, 1))
    return actions.parse(actions.model_dump() | {"low": low, "high": high})
