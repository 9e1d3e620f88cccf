"""A saved run's episodes, step by step as the environment gave them."""

import tempfile
from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from hrl_rollout.core.environment import Ending
from hrl_rollout.core.episode import Stream, episode_seed, level_rng
from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.core.task import Task, flat
from hrl_rollout.datasets.episodes import Steps, joined
from hrl_rollout.datasets.minari_folder import minari_id, require_minari, write_minari
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.contract.entries import with_inputs_of
from hrl_rollout.envs.contract.reward import TaskReward
from hrl_rollout.envs.contract.simulator import TIME_LIMIT_ADVICE, Faults, Simulator
from hrl_rollout.envs.contract.trials import run_trial
from hrl_rollout.envs.pools.copies import as_single
from hrl_rollout.envs.pools.metered import spent_in
from hrl_rollout.envs.pools.opening import has_agents
from hrl_rollout.rollout.agent import Agent
from hrl_rollout.rollout.worker import MAX_EPISODE_LENGTH
from hrl_rollout.runs.conditions import require_fit
from hrl_rollout.runs.folder import writing
from hrl_rollout.runs.loading import SavedRun

_STEPS_WITHOUT_LIMIT = 1000


def collect(run: SavedRun, out: Path, episodes: int, seed: int, noise: float) -> tuple[int, int]:
    """Write an `.npz` if `out` ends so, and else a Minari dataset. It appears whole or not at all."""
    if out.exists():
        raise UserError(f"{out} exists, and is not overwritten. Choose another --out.")
    if dataset_id := None if out.suffix.lower() == ".npz" else minari_id(out):
        require_minari()
    config, policies, *_ = run
    agent = Agent(next(iter(policies.values())))
    task = agent.policy.task
    env = as_single(config.env.make())
    if config.multiagent or has_agents(env):
        raise UserError("`collect` needs an environment of one agent, and this one has several.")
    found, reward = describe(env)
    require_fit(task, with_inputs_of(task, found), config.env.action_scale)
    simulator, limit = Simulator(env, task.model_copy(update={"action_repeat": 1}), reward), _time_limit(env, task)
    lengths, successes, faults = list[int](), list[bool](), Faults()

    def played() -> Iterator[Steps]:
        for number in range(episodes):
            own_seed = episode_seed([seed, Stream.EVALUATE, 1], number)
            steps = _play(agent, simulator, reward, own_seed, noise, limit, faults, config.budgets)
            lengths.append(len(steps["rewards"]))
            successes.append(bool(steps["infos"]["success"][-1]))
            yield steps

    with writing(out, "Choose another --out."):
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as scratch:
            partial = Path(scratch, out.name)
            if dataset_id:
                write_minari(partial, dataset_id, played(), env)
            else:
                arrays = joined(played(), task, [*(reward.reads if reward else ()), *config.budgets])
                with partial.open("wb") as file:
                    np.savez_compressed(file, allow_pickle=False, **arrays)
            partial.rename(out)
    calls.close(env)
    return sum(lengths), sum(successes)


def _time_limit(env: GymEnv, task: Task) -> int:
    """An environment that declares no limit may keep its own time."""
    if task.episode_steps or run_trial(env, task, None, 0, MAX_EPISODE_LENGTH).ended:
        return task.episode_steps or MAX_EPISODE_LENGTH
    warn(f"An episode did not end, so episodes are cut short at {_STEPS_WITHOUT_LIMIT:,} steps. {TIME_LIMIT_ADVICE}")
    return _STEPS_WITHOUT_LIMIT


def _play(
    agent: Agent,
    simulator: Simulator,
    reward: TaskReward | None,
    seed: int,
    noise: float,
    limit: int,
    faults: Faults,
    budgets: Collection[str],
) -> Steps:
    task, rng = agent.policy.task, level_rng(seed, -1)
    actions: list[Any] = []
    infos: list[Mapping[str, Any]] = [{}]
    observations, rewards, successes, ending = [deepcopy(simulator.reset(seed))], [], [False], 0
    agent.reset(seed)
    while not ending and len(actions) < limit:
        action = agent.act(observations[-1])
        if agent.out_of_time:
            break
        if len(actions) % task.action_repeat:
            action = actions[-1]
        elif noise:
            action = _perturbed(action, task, noise, rng)
        move = simulator.step(action)
        faults.tell(move.fault)
        observations.append(deepcopy(move.raw))
        actions.append(action)
        rewards.append(move.reward)
        successes.append(move.success)
        infos.append(move.info)
        ending = move.ending
    read = {key: np.array([reward.as_replayed(info)[key] for info in infos]) for key in reward.reads} if reward else {}
    read |= {key: np.array([0.0, *(spent_in(info, key) for info in infos[1:])]) for key in budgets}
    is_last, terminal = np.arange(len(actions)) == len(actions) - 1, ending == Ending.TERMINATED
    return {
        "seed": seed,
        "observations": _stacked(observations),
        "actions": _stacked(actions),
        "rewards": np.array(rewards),
        "terminations": is_last & terminal,
        "truncations": is_last & (not terminal),
        "infos": read | {"success": np.array(successes)},
    }


def _perturbed(action: Any, task: Task, noise: float, rng: np.random.Generator) -> Any:
    space = task.actions
    if space.choices:
        return space.for_simulator(space.sample(rng)) if rng.random() < noise else action
    entries, (low, high, discrete) = flat(action), space.entry_bounds()
    for entry in np.flatnonzero(discrete):
        entries[entry] = rng.integers(low[entry], high[entry] + 1) if rng.random() < noise else entries[entry]
    unit = space.to_unit(space.from_entries(entries[None])[0])
    return space.for_simulator(space.from_unit(unit + rng.normal(0, noise, space.size) * space.continuous))


def _stacked(rows: list[Any]) -> Any:
    """Values of one structure, as that structure of columns."""
    if isinstance(first := rows[0], Mapping):
        return {key: _stacked([row[key] for row in rows]) for key in first}
    return (
        tuple(_stacked(list(part)) for part in zip(*rows, strict=True)) if isinstance(first, tuple) else np.array(rows)
    )
