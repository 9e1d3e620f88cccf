# Flat DDPG+HER lifts a block to a target.
env:
  id: FetchPickAndPlace-v4
  action_repeat: 3
total_steps: 400_000
stop_at_success: 0.96
steps_per_iteration: 20_000
evaluation: {episodes: 16}
rollout_batch_size: 8
levels:
  - policy: actor-critic
    noise_eps: 0.1
    random_eps: 0.2
    options: {hidden: [64, 64, 64], close_up: 0.06}
    learner: {batch_size: 128, updates_per_step: 0.3, gamma: 0.88, action_l2: 0.3, critics: 2}
    replay:
      moved_share: 0.7
      motion_bonus: 0.65  # finds the grasp
      motion_bonus_rows: 70_000
      relabel: {real: 0.25, future: 0.45, actual: 0.4}
