"""What a goal space that is learned cannot work with."""

from collections.abc import Sequence

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_encoder import learning_encoder
from hrl_rollout.policies.network_policy import NetworkPolicy
from hrl_rollout.training.experience import ExperienceSource
from hrl_rollout.training.level_trainer import LevelTrainer


def check_learned_spaces(levels: Sequence[LevelTrainer], source: ExperienceSource, ranks: int) -> None:
    for level in levels:
        if learning_encoder(level.policy.goal_space) and (obstacle := _obstacle(level, source, ranks)):
            raise UserError(f"levels.{level.h_level}.goal.encoder learns, so {obstacle}")


def _obstacle(level: LevelTrainer, source: ExperienceSource, ranks: int) -> str | None:
    policy = level.policy
    if not (isinstance(policy, NetworkPolicy) and (level.replay or policy.frozen)):
        return "its level needs a network that learns from replay, such as actor-critic with ddpg."
    if policy.task.layout.depth:
        return "replay would keep a further state for each subgoal, which it cannot do with pictures."
    # A subgoal is stored by the encoder as it is then, which must be the one that the subgoal was given in.
    if type(source) is not ExperienceSource:
        return "the run must collect its own episodes. That rules out dataset.path, experience and `serve`."
    if source.config.distributed.mode == "roles" and ranks > 1:
        return "it cannot run under distributed.mode=roles, where ranks act with older weights. Choose another mode."
    return None
