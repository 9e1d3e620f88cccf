"""Hierarchical goal-conditioned reinforcement learning, with one nested rollout worker per level.

The names in `__all__` are public, and load when first used. Everything else is internal.
"""

import importlib
from typing import Any

from hrl_rollout.tasks import register as _register

_HOMES = {
    "api.training": ["train", "load_config"],
    "api.calls": ["evaluate", "report"],
    "runs.loading": ["load"],
    "training.trainer": ["Trainer"],
    "training.results": ["check_train_results"],
    "serving.client": ["PolicyClient"],
    "rollout.worker": ["RolloutWorker"],
    "rollout.callbacks": ["Callbacks"],
    "core.policy": ["Policy", "Situation", "Decision", "Exploration"],
    "core.learner": ["Learner", "Transitions"],
    "learners.quiet_tensorflow": ["tf"],
    "learners.gradient": ["GradientLearner"],
    "learners.ddpg": ["DdpgLearner"],
    "replay.hindsight": ["Relabeller"],
    "replay.terms": ["RewardTerm"],
    "replay.replay": ["ReplayView"],
    "core.goal_space": ["GoalSpace", "GoalGroup"],
    "core.goal_encoder": ["GoalEncoder"],
    "core.batch": ["Batch", "Experience"],
    "training.experience": ["ExperienceSource"],
    "core.episode": ["Episode"],
    "curricula.curriculum": ["Curriculum"],
    "curricula.choosing": ["GoalCurriculum"],
    "policies.actor_critic": ["ActorCriticPolicy", "Critic"],
    "policies.inputs.features": ["Feature"],
    "policies.q_network": ["QNetworkPolicy"],
    "policies.landmarks": ["LandmarkPolicy"],
    "policies.planning.domain": ["Domain"],
    "policies.planning.planner": ["PlannerPolicy"],
    "policies.planning.mixed": ["MixedPolicy"],
    "policies.random": ["RandomPolicy"],
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'hrl_rollout' has no attribute '{name}'")
    return getattr(importlib.import_module(f"hrl_rollout.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


_register()
