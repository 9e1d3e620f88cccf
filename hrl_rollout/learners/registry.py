"""The short names that a config may use for a learner."""

from hrl_rollout.core.learner import Learner
from hrl_rollout.core.runtime.imports import find_class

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


def find_learner(name: str) -> type[Learner]:
    kind: type[Learner] = find_class(name, Learner, LEARNERS)
    return kind
