"""From a config to workers."""

from hrl_rollout.config.models import Config
from hrl_rollout.config.policies import mapping_fn, top_policies
from hrl_rollout.core.environment import Environment
from hrl_rollout.core.imports import find_class
from hrl_rollout.core.policy import Policy
from hrl_rollout.curricula.curriculum import Curriculum
from hrl_rollout.curricula.samplers import CURRICULA, as_curriculum
from hrl_rollout.envs.pools.turns import InTurn
from hrl_rollout.rollout.callbacks import Callbacks
from hrl_rollout.rollout.worker import RolloutWorker


def build_curriculum(config: Config) -> Curriculum | None:
    settings = config.curriculum
    masks = as_curriculum(config.curriculum_sampling, settings.units)
    if settings.name is None:
        return masks
    kind: type[Curriculum] = find_class(settings.name, Curriculum, CURRICULA)
    return kind(settings.units, **settings.options, **({"masks": masks} if masks else {}))


def build_worker(
    config: Config, env: Environment, policies: dict[str, Policy], seed: list[int], exploit: bool
) -> RolloutWorker:
    """A worker for training, or with `exploit` one that tests and remembers every episode."""
    task = next(iter(env.tasks.values()))
    if exploit and task.fixed_tasks:
        env = InTurn(env, task.fixed_tasks)
    if task.goal_keys:  # whose groups follow the keys
        config = config.model_copy(update={"curriculum": config.curriculum.model_copy(update={"units": "groups"})})
    return RolloutWorker(
        env,
        top_policies(config, policies),
        history_len=10**9 if exploit else config.history_len,
        exploit=exploit,
        use_target_net=config.use_target_net,
        compute_Q=config.compute_Q,
        curriculum=None if exploit else build_curriculum(config),
        callbacks=find_class(config.callbacks, Callbacks) if config.callbacks else None,
        policy_mapping_fn=mapping_fn(config),
        seed=seed,
    )
