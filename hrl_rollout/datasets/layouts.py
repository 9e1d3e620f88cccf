"""From a file's arrays to episodes: where each one ends, why, and whether its last row is a step."""

from typing import Any

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array
from hrl_rollout.datasets.files import ENDS, FLAGS, STATES
from hrl_rollout.datasets.table import Table


def as_episodes(arrays: dict[str, Array], task: Task) -> Table:
    """Takes the arrays out of `arrays`, so that none is held twice."""
    has_goals = bool(task.goal_space.size)
    if _is_by_episode(arrays):
        _join_episodes(arrays)
    _flatten_rows(arrays)
    following = "next_observations" in arrays
    if following and "achieved_goals" in arrays and "next_achieved_goals" not in arrays:
        raise UserError("it has next_observations and achieved_goals. Add next_achieved_goals.")
    reread = bool({"truncations", "valids", "masks"} & arrays.keys())

    last, terminal = _endings(arrays, has_goals)
    if terminal is None:  # to OGBench, `terminals` marks every end, and to D4RL terminal states
        steps = not has_goals and (following or _last_rows_are_steps(arrays, last, task))
        terminal, reread = arrays["terminals"] & steps, reread or (steps and not following)
    ends = np.flatnonzero(last)
    # Where an episode's last row is a step, it needs one more. Without goals, a terminal step does without its state.
    stepped = following | (terminal[ends] & (not has_goals))
    last_steps = np.where(stepped, ends, ends - 1)
    terminated = arrays["terminations"][last_steps] if "terminations" in arrays else terminal[ends] & stepped
    succeeded = arrays["successes"][last_steps] if "successes" in arrays else None

    def completed(name: str) -> Array:
        column = arrays.pop(name)
        added = arrays.pop(f"next_{name}", column)[ends[stepped]]
        return np.insert(column, ends[stepped] + 1, added, axis=0) if len(added) else column

    columns: dict[str, Any] = {name: completed(name) for name in (*STATES, "actions", "rewards") if name in arrays}
    return Table(
        **columns,
        infos={name: completed(name) for name in list(arrays) if name.startswith("infos/")},
        ends=ends + np.cumsum(stepped),
        terminated=terminated,
        succeeded=succeeded,
        reread=reread,
    )


def _is_by_episode(arrays: dict[str, Array]) -> bool:
    flags = [arrays[name] for name in ENDS if name in arrays]
    steps = arrays["actions"].shape[:2]
    if arrays["observations"].ndim > 2 and len(steps) == 2 and all(flag.shape[:2] == steps for flag in flags):
        return steps[1] > 1 or not flags
    if not flags:
        raise UserError(f"it needs the keys observations, actions and terminals, and has {list(arrays)}.")
    return False


def _join_episodes(arrays: dict[str, Array]) -> None:
    """From (episodes, steps, ...), where states may have a step more, to episodes end to end."""
    episodes, rows = arrays["observations"].shape[:2]
    padded = arrays["actions"].shape[1] < rows
    for name, column in arrays.items():
        if column.shape[:2] not in ((episodes, rows), (episodes, rows - padded)):
            raise UserError(f"observations has {episodes:,} episodes of {rows:,} rows, and {name} is {column.shape}.")
        if name in ENDS and column[:, :-1].any():
            raise UserError(f"{name} ends an episode early, in arrays by episode. Save its episodes end to end.")
        whole = column if column.shape[1] == rows else np.concatenate([column, column[:, -1:]], 1)
        arrays[name] = whole.reshape(episodes * rows, *column.shape[2:])
    given = {name: arrays.pop(name) for name in ENDS if name in arrays}
    last, terminal = np.tile(np.arange(rows) == rows - 1, episodes), given.get("terminations", given.get("terminals"))
    terminal = np.zeros_like(last) if terminal is None else terminal.ravel()
    arrays |= {"terminations": terminal, "terminals" if padded else "timeouts": last}


def _flatten_rows(arrays: dict[str, Array]) -> None:
    """Numbers become (rows, width), and flags (rows,)."""
    if not (rows := len(arrays["observations"])):
        raise UserError("it has no rows.")
    for name, column in arrays.items():
        wanted = (rows,) if name in (*FLAGS, "rewards") else arrays.get(name.removeprefix("next_"), column).shape
        if len(column) != rows:
            raise UserError(
                f"observations has {rows:,} rows, and {name} has the shape {column.shape}. Make them agree."
            )
        if column.size != np.prod(wanted):
            raise UserError(f"{name} has the shape {column.shape}, and needs {wanted}.")
        arrays[name] = column.ravel() if name in FLAGS else column.reshape(rows, -1)


def _endings(arrays: dict[str, Array], has_goals: bool) -> tuple[Array, Array | None]:
    """Which rows end an episode, and which of those are terminal steps, if the keys tell."""
    never = np.zeros(len(arrays["actions"]), bool)
    timeouts = arrays.get("timeouts", arrays.get("truncations"))
    terminal: Array | None = None
    if "valids" in arrays:  # OGBench's compact form, whose `terminals` marks an episode's last two rows
        last, terminal = ~arrays["valids"], never
    elif "terminals" not in arrays and "terminations" in arrays:  # Gymnasium's two flags
        terminal = arrays["terminations"]
        last = terminal | (never if timeouts is None else timeouts)
    else:
        last = arrays.setdefault("terminals", arrays.get("dones", never)).copy()
        if timeouts is not None:
            terminal = last & ~timeouts
            # Beside `terminations`, truncations mark the step before a last row, and no further end.
            last |= timeouts & ~(np.roll(last, -1) & ("terminations" in arrays))
    if "masks" in arrays and not has_goals:  # 0 at a terminal step, after which the episode may go on
        terminal = ~arrays["masks"]
        last |= terminal
    last[-1] = True  # an episode that was cut short
    if "next_observations" in arrays:
        last[:-1] |= (arrays["next_observations"][:-1] != arrays["observations"][1:]).any(1)
    return last, terminal


def _last_rows_are_steps(arrays: dict[str, Array], last: Array, task: Task) -> bool:
    """They are if they have rewards, or if no clock can have ended episodes of such different lengths."""
    if "rewards" not in arrays or "terminations" in arrays:
        return False
    rewards, rows = arrays["rewards"][arrays["terminals"]], np.diff(np.flatnonzero(last), prepend=-1)
    padding = np.isnan(rewards).any() or np.isnan(arrays["actions"][arrays["terminals"]]).any()
    if padding or rows.max() - 1 == task.episode_steps:
        return False
    return bool(rewards.any() or len(set(rows[arrays["terminals"][last]])) > 1)
