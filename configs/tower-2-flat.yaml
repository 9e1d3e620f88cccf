# Flat DDPG+HER on stacking two blocks: the planner's baseline.
env:
  id: TowerBuild-gripper_above-o2-h2-2-v0
  action_repeat: 3
total_steps: 1_500_000
stop_at_success: 0.7
steps_per_iteration: 50_000
evaluation: {episodes: 32}
rollout_batch_size: 8
levels:
  - policy: actor-critic
    noise_eps: 0.1
    random_eps: 0.2
    options: {hidden: [64, 64, 64], close_up: 0.04}
    learner: {batch_size: 128, updates_per_step: 0.25, gamma: 0.92, action_l2: 0.3, critics: 2}
    replay:
      moved_dims: [3, 4, 5, 6, 7, 8]  # the blocks
      moved_share: 0.7
      motion_bonus: 0.65
      motion_bonus_rows: 200_000
      partial_credit: 0.7
      relabel: {real: 0.25, future: 0.45, actual: 0.4}
