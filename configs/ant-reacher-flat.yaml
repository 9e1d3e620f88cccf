# Flat DDPG+HER walks an ant to a far point.
env:
  id: AntReacher-v0
  action_scale: 0.7  # at full strength the ant often flips over
total_steps: 1_000_000
stop_at_success: 0.88
steps_per_iteration: 50_000
evaluation: {episodes: 16}
rollout_batch_size: 8
levels:
  - policy: actor-critic
    noise_eps: 0.25
    random_eps: 0.1
    # With the offset shortened, a far goal looks like a near one in the same direction.
    options: {hidden: [96, 96], observation_range: [2, 29], see_goal: false, max_offset: 3}
    learner: {batch_size: 128, updates_per_step: 0.15, gamma: 0.97, tau: 0.02}
    replay: {motion_bonus: 0.3, relabel: {real: 0.1, future: 0.9}}
