"""The short names that a config may use for a learner. Reading them does not load TensorFlow."""

from hrl_rollout.core.imports import find_class
from hrl_rollout.core.learner import ActorCriticOptions, DdpgOptions, Learner, ValueOptions
from hrl_rollout.learners.offline_options import GcbcOptions, GciqlOptions, HiqlOptions, HiqlParentOptions

LEARNERS = {
    "ddpg": "hrl_rollout.learners.ddpg:DdpgLearner",
    "sac": "hrl_rollout.learners.sac:SacLearner",
    "dqn": "hrl_rollout.learners.dqn:DqnLearner",
    "hiro": "hrl_rollout.learners.hiro:HiroLearner",
    "hits": "hrl_rollout.learners.hits:HitsLearner",
    "gcbc": "hrl_rollout.learners.offline:GcbcLearner",
    "gciql": "hrl_rollout.learners.offline:GciqlLearner",
    "hiql": "hrl_rollout.learners.hiql:HiqlLearner",
    "hiql-parent": "hrl_rollout.learners.hiql:HiqlParentLearner",
}
WITH_CLONING = {"ddpg": "hrl_rollout.learners.cloning:CloningDdpg", "sac": "hrl_rollout.learners.cloning:CloningSac"}
"""What these names stand for in a run with a dataset."""
WITHOUT_CRITIC = ("gcbc", "hiql", "hiql-parent")
SAMPLING_AS_USUAL = ("ddpg", "sac", "dqn", "gcbc")
_OPTIONS = {
    "ddpg": DdpgOptions,
    "sac": ActorCriticOptions,
    "dqn": ValueOptions,
    "hiro": DdpgOptions,
    "hits": DdpgOptions,
}
OFFLINE_OPTIONS = {"gcbc": GcbcOptions, "gciql": GciqlOptions, "hiql": HiqlOptions, "hiql-parent": HiqlParentOptions}


def options_of(name: str) -> type:
    return (_OPTIONS | OFFLINE_OPTIONS).get(name) or find_class(name, Learner, LEARNERS).Options
