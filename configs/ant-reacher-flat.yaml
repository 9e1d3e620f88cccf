# Flat DDPG+HER walks an ant to a far point.
env:
  id: AntReacher-v0
total_steps: 1_000_000
stop_at_success: 0.9
steps_per_iteration: 50_000
evaluation: {episodes: 16}
rollout_batch_size: 8
levels:
  - policy: actor-critic
    random_eps: 0.1
    options: {hidden: [96, 96], observation_range: [2, 29], see_goal: false, max_offset: 3}
    learner: {updates_per_step: 0.15, gamma: 0.97, tau: 0.02, action_l2: 0, preactivation_l2: 0.01}
