"""What an iteration reports: its row of the log, and a result under the names that RLlib's users know."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
import psutil

from hrl_rollout.core.types import State, level_suffix
from hrl_rollout.curricula.choosing import GoalCurriculum
from hrl_rollout.training.loop import TrainingLoop

RESULT_KEYS = (
    "agent_timesteps_total config custom_metrics episode_len_mean episode_reward_max episode_reward_mean "
    "episode_reward_min episodes_total hist_stats info iterations_since_restore num_healthy_workers perf "
    "policy_reward_max policy_reward_mean policy_reward_min sampler_perf time_since_restore time_this_iter_s "
    "timesteps_since_restore timesteps_total timers time_total_s training_iteration"
).split()

_STATISTICS: dict[str, Any] = {"max": max, "mean": fmean, "min": min}


def build_row(loop: TrainingLoop, iteration: int, wall_s: float, test_logs: dict[str, float]) -> dict[str, float]:
    row = {"iteration": iteration, "env_steps": loop.env_steps, "wall_s": wall_s}
    row |= loop.worker.logs("train") | test_logs
    for level in loop.levels:
        label = f"train{level_suffix(level.h_level)}" + (f"/{level.name}" if loop.config.multiagent else "")
        row |= {f"{label}/{name}": value for name, value in level.policy.metrics().items()}
    if isinstance(curriculum := loop.worker.curriculum, GoalCurriculum):
        row |= {f"train/{name}": value for name, value in curriculum.metrics().items()}
    if loop.pricing:
        row |= {f"train/{name}": value for name, value in loop.pricing.metrics().items()}
    row |= {f"time/{name}": seconds for name, seconds in loop.clock.lap().items()}
    row["updates"] = sum(level.updates for level in loop.levels)
    return row | ({"offline_updates": loop.offline_updates} if loop.config.dataset.updates else {})


def build_result(loop: TrainingLoop, row: Mapping[str, float], restored: Mapping[str, float], steps: int) -> State:
    """`row` is the iteration's log row, `restored` the counters when this process began, `steps` its new steps."""
    history = loop.worker.history
    returns, lengths, by_policy = history.series["return"], history.series["length"], history.under("return/")
    seconds = {name.removeprefix("time/"): value for name, value in row.items() if name.startswith("time/")}
    own_steps = max(steps / loop.communicator.size, 1)
    result = {
        "training_iteration": row["iteration"],
        "iterations_since_restore": row["iteration"] - restored["iteration"],
        "timesteps_total": loop.env_steps,
        "timesteps_since_restore": loop.env_steps - restored["env_steps"],
        "agent_timesteps_total": loop.agent_steps,
        "episodes_total": history.rollouts,
        "episode_len_mean": fmean(lengths or [np.nan]),
        "time_total_s": row["wall_s"],
        "time_since_restore": row["wall_s"] - restored["wall_s"],
        "time_this_iter_s": sum(seconds.values()),
        "timers": {f"{name}_time_ms": 1000 * value for name, value in seconds.items()},
        "sampler_perf": {
            "mean_env_wait_ms": 1000 * seconds["simulating"] / own_steps,
            "mean_inference_ms": 1000 * seconds["acting"] / own_steps,
            "mean_raw_obs_processing_ms": 1000 * seconds["recording"] / own_steps,
        },
        "perf": {"cpu_util_percent": psutil.cpu_percent(), "ram_util_percent": psutil.virtual_memory().percent},
        "num_healthy_workers": loop.communicator.size,  # a rank that failed would have ended them all
        "config": loop.config.model_dump(mode="json"),
        "hist_stats": {"episode_reward": list(returns), "episode_lengths": list(lengths)}
        | {f"policy_{name}_reward": values for name, values in by_policy.items()},
        "custom_metrics": _custom_metrics(loop),
        "info": {
            "num_env_steps_trained": max(level.rows_trained for level in loop.levels),
            "learner": {name: _learner_info(stats) for name, stats in loop.latest.items()},
        },
        "metrics": dict(row),
    }
    for label, statistic in _STATISTICS.items():
        result[f"episode_reward_{label}"] = statistic(returns or [np.nan])  # a dataset alone gives no episodes
        result[f"policy_reward_{label}"] = {name: statistic(values) for name, values in by_policy.items()}
    return result


def check_train_results(result: State) -> State:
    """Raise AssertionError unless `result` has the form of `Trainer.train()`'s. Returns it."""
    _require(result, RESULT_KEYS, "The result")
    _require(result["info"], ("learner", "num_env_steps_trained"), "info")
    for policy_id, info in result["info"]["learner"].items():
        _require(info, ("learner_stats",), f"info['learner']['{policy_id}']")
        for name, value in info["learner_stats"].items():
            if name.startswith(("min_", "max_")) and not np.isscalar(value):
                raise AssertionError(f"{name} of policy '{policy_id}' must be a scalar, not {value!r}.")
        if "td_error" in info and np.ndim(info["td_error"]) != 1:
            raise AssertionError(f"td_error of policy '{policy_id}' must have one value per row.")
    return result


def _require(mapping: Mapping[str, Any], keys: Sequence[str], what: str) -> None:
    if missing := [key for key in keys if key not in mapping]:
        raise AssertionError(f"{what} lacks {', '.join(missing)}.")


def _custom_metrics(loop: TrainingLoop) -> dict[str, float]:
    return {
        f"{f'level_{level.h_level}/' if level.h_level else ''}{name}_{label}": statistic(values)
        for level in loop.worker.levels()
        for name, values in level.history.under("custom/").items()
        for label, statistic in _STATISTICS.items()
    }


def _learner_info(stats: Mapping[str, Any]) -> State:
    per_row = {name: value for name, value in stats.items() if np.ndim(value)}
    return {"learner_stats": {name: float(value) for name, value in stats.items() if name not in per_row}} | per_row
