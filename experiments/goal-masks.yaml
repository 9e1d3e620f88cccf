# Do goal masks help with one block and a gripper goal? hrl-rollout sweep experiments/goal-masks.yaml
base: tower-1-masks
cases:
  no-masks: {curriculum_sampling: none}
  uniform: {curriculum_sampling: stochastic3_0_20_0_32}
  medium-target: {curriculum_sampling: stochastic3_50_20_4_32}
  hard-target: {curriculum_sampling: stochastic3_10_20_4_32}
seeds: [0, 1, 2]
