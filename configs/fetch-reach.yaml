# Flat DDPG+HER moves the Fetch gripper to a point.
env:
  id: FetchReach-v4
total_steps: 5000
stop_at_success: 0.99
steps_per_iteration: 600
evaluation: {episodes: 8}
rollout_batch_size: 2
levels:
  - policy: actor-critic
    learner: {updates_per_step: 1.0}
