"""Saved runs as agents, without TensorFlow."""

from pathlib import Path
from typing import NamedTuple

from hrl_rollout.config.models import Config
from hrl_rollout.config.policies import build_policies
from hrl_rollout.config.reading import Overrides
from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.task import Task
from hrl_rollout.envs.families.making import register_robotics
from hrl_rollout.envs.pools.noise import NoiseScale
from hrl_rollout.rollout.agent import Agent
from hrl_rollout.runs import upgrade
from hrl_rollout.runs.checkpoints import Checkpoints
from hrl_rollout.runs.conditions import task_under, with_conditions
from hrl_rollout.runs.edits import edits, fixed_settings
from hrl_rollout.runs.folder import RunFolder


class SavedRun(NamedTuple):
    config: Config
    policies: dict[str, Policy]
    """The checkpoint's, by id, top first."""
    noise: NoiseScale | None
    tasks: dict[str, Task]

    def top(self, policy_id: str | None, argument: str) -> Policy:
        """With several agents, the user's `argument` must say whose."""
        choices = list(self.policies) if self.config.multiagent else list(self.policies)[:1]
        if policy_id not in choices and (policy_id is not None or len(choices) > 1):
            raise UserError(f"Give {argument}, one of: {', '.join(choices)}.")
        return self.policies[policy_id or choices[0]]


def open_run(path: str | Path, last: bool = False, overrides: Overrides = ()) -> SavedRun:
    folder, checkpoints = RunFolder(path), Checkpoints(Path(path))
    config, trained = folder.config(), folder.trained_config()
    if not (last or config.evaluation.episodes) and (last := checkpoints.has_best()):
        warn("best.npz dates from before the run's tests were turned off. Using the latest checkpoint.")
    best = checkpoints.last() if last else checkpoints.best()
    upgrade.check_unedited(folder.path, folder.meta(), config, best)
    config = _as_trained(trained, config)
    tasks = {agent: Task.parse(task) for agent, task in best["tasks"].items()}
    config = config.model_copy(update={"env": config.env.as_trained(next(iter(tasks.values())))})
    config, before = with_conditions(config, overrides), config
    tasks = {agent: task_under(config, before, task) for agent, task in tasks.items()}
    policies = build_policies(config, tasks)
    for name, policy in policies.items():
        policy.set_state(best["policies"][name])
        if config.use_target_net and hasattr(policy, "targets"):
            policy.set_state(best["policies"][name] | {"weights": best["policies"][name]["targets"]})
    noise = None
    if best["noise"]:
        noise = NoiseScale(config.obs_noise_coeff, 0)
        noise.set_state(best["noise"])
    return SavedRun(config, policies, noise, tasks)


def _as_trained(trained: Config, written: Config) -> Config:
    """The agent keeps the settings that it was trained with. Only the environment's source follows an edit."""
    if not (found := edits(trained, written)):
        return written
    source = {name: getattr(written.env, name) for name in ("id", "factory", "kwargs", "wrappers")}
    config = written.model_copy(update=fixed_settings(dict(trained)) | {"env": trained.env.model_copy(update=source)})
    followed = edits(trained, config)
    for edit in found:
        outcome = "This is not the environment of training." if edit in followed else "Using the value of training."
        warn(f"config.yaml was edited: {edit}. {outcome}")
    return config


def load(path: str | Path, policy_id: str | None = None, *, last: bool = False) -> Agent:
    """The run's best checkpoint, or its `last`. With several agents, `policy_id` says whose policy."""
    top = open_run(path, last).top(policy_id, "load() a policy_id")
    register_robotics()  # so that the caller can make the environment by its id
    return Agent(top)
