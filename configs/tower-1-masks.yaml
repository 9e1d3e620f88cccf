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
    options: {hidden: [96, 96, 96]}
    random_eps: 0.2
    noise_eps: 0.15
    learner: {updates_per_step: 0.15, gamma: 0.94, tau: 0.05, action_l2: 0.2, twin_critic: true}
    replay:
      moved_dims: [3, 4, 5]  # the block
      moved_share: 0.7
      motion_bonus: 0.55
      relabel: {real: 0.25, future: 0.45, final: 0.1, actual: 0.2}
