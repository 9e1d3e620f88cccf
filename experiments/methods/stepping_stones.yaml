# From this folder: hrl-rollout train stepping_stones.yaml
env: {id: FetchReach-v4}
total_steps: 3000
steps_per_iteration: 1000
evaluation: {episodes: 10}
rollout_batch_size: 2
curriculum: {name: "stepping_stones:SteppingStones"}
levels:
  - policy: actor-critic
    learner: {updates_per_step: 1.0, tau: 0.02}
