# Curriculum goal masks: place one block, then hold the gripper above it.
env:
  id: TowerBuild-gripper_above-o1-h1-1-v0
  action_repeat: 2
total_steps: 600_000
stop_at_success: 0.87
steps_per_iteration: 20_000
evaluation: {episodes: 32}
rollout_batch_size: 8
curriculum_sampling: stochastic3_10_20_4_32
curriculum: {units: groups}
levels:
  - policy: actor-critic
    options: {hidden: [64, 64, 64]}
    learner: {updates_per_step: 0.15, gamma: 0.92, tau: 0.05, action_l2: 0.5, twin_critic: true}
    replay:
      moved_dims: [3, 4, 5]  # the block
      moved_share: 0.5
      motion_bonus: 0.7
      relabel: {real: 0.2, future: 0.6, actual: 0.2}
