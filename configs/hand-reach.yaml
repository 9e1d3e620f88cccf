# Flat DDPG+HER places the Shadow hand's five fingertips.
env:
  id: HandReach-v3
  action_repeat: 5
total_steps: 500_000
stop_at_success: 0.85
steps_per_iteration: 25_000
evaluation: {episodes: 48}
rollout_batch_size: 8
levels:
  - policy: actor-critic
    noise_eps: 0.06
    random_eps: 0
    options: {hidden: [128, 128], observation_range: [0, 24], close_up: 0.01}  # it sees the joints' angles
    learner:
      batch_size: 128
      updates_per_step: 0.2
      learning_rate: 0.0005
      gamma: 0.5
      value_bound: 6
      action_l2: 0.1
      imitation: 30
      critics: 2
    replay: {progress_bonus: 0.1, relabel: {real: 0.3, future: 0.7}}
