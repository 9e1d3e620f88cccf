# Flat DDPG+HER on stacking two blocks: the planner's baseline.
env:
  id: TowerBuild-gripper_above-o2-h2-2-v0
  action_repeat: 2
total_steps: 1_500_000
steps_per_iteration: 50_000
evaluation: {episodes: 32}
rollout_batch_size: 8
levels:
  - policy: actor-critic
    random_eps: 0.2
    options: {hidden: [96, 96, 96]}
    learner: {updates_per_step: 0.1, gamma: 0.95, tau: 0.05, action_l2: 0.5, twin_critic: true}
    replay: {moved_dims: [3, 4, 5, 6, 7, 8], moved_share: 0.5, motion_bonus: 0.55, relabel: {real: 0.3, future: 0.7}}
