"""The short names that a config may use for a learner. Reading them does not load TensorFlow."""

LEARNERS = {
    "ddpg": "hrl_rollout.learners.ddpg:DdpgLearner",
    "sac": "hrl_rollout.learners.sac:SacLearner",
    "dqn": "hrl_rollout.learners.dqn:DqnLearner",
}
