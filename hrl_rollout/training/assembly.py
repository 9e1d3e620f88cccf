"""From a config to workers, levels and the kind of loop."""

from hrl_rollout.config.models import Config
from hrl_rollout.config.policies import mapping_fn, top_policies
from hrl_rollout.core.environment import Environment, Reward
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.runtime.imports import find_class
from hrl_rollout.curricula.curriculum import Curriculum
from hrl_rollout.curricula.samplers import CURRICULA, as_curriculum
from hrl_rollout.envs.pools.metered import Metered
from hrl_rollout.envs.pools.turns import InTurn
from hrl_rollout.rollout.callbacks import Callbacks
from hrl_rollout.rollout.worker import RolloutWorker
from hrl_rollout.runs.reuse import start_from_others
from hrl_rollout.training.level_trainer import LevelTrainer
from hrl_rollout.training.loop import TrainingLoop
from hrl_rollout.training.sync.roles import Roles
from hrl_rollout.training.sync.synchronous import AverageGradients, AverageWeights, Pipeline, SplitLevels

_MODES: dict[str, type[TrainingLoop]] = {
    "weights": AverageWeights,
    "gradients": AverageGradients,
    "levels": SplitLevels,
    "pipeline": Pipeline,
    "roles": Roles,
}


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
    if config.budgets:
        env = Metered(env, config.budgets)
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


def build_levels(
    config: Config, policies: dict[str, Policy], reward: Reward | None, resuming: bool
) -> list[LevelTrainer]:
    if not resuming:
        start_from_others(config, policies)
    levels, scale, budgeted = [], config.distributed.batch_scale, bool(config.budgets)
    for index, (name, level) in enumerate(config.policies.items()):
        h_level = 0 if config.multiagent else index
        levels.append(LevelTrainer(name, h_level, level, policies[name], reward, scale, budgeted))
    if (budgeted or (reward and reward.has_costs)) and not resuming:
        _refuse_those_ignoring_costs(levels, "`budgets` put a price on" if budgeted else "compute_reward charges")
    return levels


def loop_kind(config: Config, ranks: int) -> type[TrainingLoop]:
    return _MODES[config.distributed.mode] if ranks > 1 else TrainingLoop


def _refuse_those_ignoring_costs(levels: list[LevelTrainer], cause: str) -> None:
    for level in levels:
        if name := level.ignoring_costs():
            raise UserError(
                f"{cause} costs from info, and level {level.h_level}'s {name} would act the same at any "
                "price. Use landmarks there, or a learner of values such as ddpg, sac, dqn or gciql."
            )
