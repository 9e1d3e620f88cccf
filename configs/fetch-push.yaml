# Flat DDPG+HER pushes a block to a target.
env:
  id: FetchPush-v4
  action_repeat: 2
total_steps: 400_000
stop_at_success: 0.97
steps_per_iteration: 15_000
evaluation: {episodes: 16}
rollout_batch_size: 8
overlap: true
levels:
  - policy: actor-critic
    options: {hidden: [64, 64, 64]}
    learner: {updates_per_step: 0.3, gamma: 0.94, tau: 0.03, action_l2: 0.5, critics: 2}
    # Without the motion bonus, the arm takes some 100,000 steps to find the block.
    replay:
      moved_share: 0.8
      motion_bonus: 0.7
      motion_bonus_rows: 70_000
      relabel: {real: 0.2, future: 0.5, actual: 0.3}
