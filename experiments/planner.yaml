# Does a planner help to stack two blocks? hrl-rollout sweep experiments/planner.yaml
cases:
  planner: {base: tower-2-planner}
  flat: {base: tower-2-flat, total_steps: 600_000}
seeds: [0, 1, 2]
