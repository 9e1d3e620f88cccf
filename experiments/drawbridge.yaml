# Timed subgoals against HAC's on the drawbridge: hrl-rollout sweep experiments/drawbridge.yaml
# The score is `test/return`, which is minus the step at which the ship arrives.
base: drawbridge-hits
cases:
  hits:
  hac:  # as published: the parent pays for each subgoal
    levels.0.replay.count_steps: false
    levels.0.replay.subgoal_penalty: 25
    levels.1.policy: actor-critic
    levels.1.learner.gamma: 0.93
  hac-paying-for-time:
    levels.1.policy: actor-critic
    levels.1.learner.gamma: 0.93
seeds: [123, 124, 125]
