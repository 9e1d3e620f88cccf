# A PDDL planner leads a DDPG+HER controller through stacking three blocks.
env:
  id: TowerBuild-gripper_above-o3-h3-3-v0
  action_repeat: 2
total_steps: 3_000_000
stop_at_success: 0.85
steps_per_iteration: 100_000
evaluation: {episodes: 24}
rollout_batch_size: 8
levels:
  - policy: pddl
  - policy: block-controller
    horizon: 7  # short, so that the planner soon repairs a slip
    goal: {tolerance: 0.02}  # tighter than the task's, or letting go would nudge the block out of it
    noise_eps: 0.1
    random_eps: 0.02  # with more, few training episodes get as far as letting go of the top block
    options: {hidden: [128, 128, 128], close_up: 0.04}
    learner: {batch_size: 128, updates_per_step: 0.25, gamma: 0.88, value_bound: 9, action_l2: 1, critics: 2}
    replay:
      moved_dims: [3, 4, 5, 6, 7, 8, 9, 10, 11]  # the blocks
      moved_share: 0.5
      motion_bonus: 0.3
      motion_bonus_rows: 100_000
      partial_credit: 0.5
      progress_bonus: 0.15
      relabel: {real: 0.3, future: 0.7}
