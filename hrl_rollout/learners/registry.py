"""The short names that a config may use for a learner. Reading them does not load TensorFlow."""

from hrl_rollout.core.imports import find_class
from hrl_rollout.core.learner import ActorCriticOptions, DdpgOptions, Learner, ValueOptions

LEARNERS = {
    "ddpg": "hrl_rollout.learners.ddpg:DdpgLearner",
    "sac": "hrl_rollout.learners.sac:SacLearner",
    "dqn": "hrl_rollout.learners.dqn:DqnLearner",
}
_OPTIONS = {"ddpg": DdpgOptions, "sac": ActorCriticOptions, "dqn": ValueOptions}


def options_of(name: str) -> type:
    return _OPTIONS.get(name) or find_class(name, Learner, LEARNERS).Options
