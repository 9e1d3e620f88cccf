# A PDDL planner leads a DDPG+HER controller through stacking two blocks.
env:
  id: TowerBuild-gripper_above-o2-h2-2-v0
  action_repeat: 2
total_steps: 1_500_000
steps_per_iteration: 50_000
evaluation: {episodes: 32}
rollout_batch_size: 8
levels:
  - policy: pddl
  - policy: actor-critic
    horizon: 15
    options: {hidden: [128, 128, 128], layer_norm: true}
    learner: {updates_per_step: 0.1, tau: 0.02, action_l2: 0.3}
