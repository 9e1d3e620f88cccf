# Curriculum goal masks: place one block, then hold the gripper above it.
env:
  id: TowerBuild-gripper_above-o1-h1-1-v0
  action_repeat: 3
total_steps: 600_000
stop_at_success: 0.87
steps_per_iteration: 20_000
evaluation: {episodes: 32}
rollout_batch_size: 8
curriculum_sampling: stochastic3_10_20_4_32
curriculum: {units: groups}
levels:
  - policy: actor-critic
    noise_eps: 0.1
    random_eps: 0.2
    options: {hidden: [64, 64, 64], close_up: 0.04}
    learner: {batch_size: 128, updates_per_step: 0.3, gamma: 0.88, action_l2: 0.3, critics: 2}
    replay:
      moved_dims: [3, 4, 5]  # the block
      moved_share: 0.7
      motion_bonus: 0.65  # finds the grasp
      motion_bonus_rows: 100_000
      partial_credit: 0.7  # makes it worth letting go
      relabel: {real: 0.25, future: 0.45, actual: 0.4}
