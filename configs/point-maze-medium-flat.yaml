# Flat DDPG+HER solves the medium point maze.
env:
  id: PointMaze_Medium-v3
  action_repeat: 4
total_steps: 400_000
stop_at_success: 0.98
steps_per_iteration: 40_000
rollout_batch_size: 8
levels:
  - policy: actor-critic
    options: {hidden: [64, 64, 64], octaves: 3}
    learner: {updates_per_step: 0.06, gamma: 0.98, critics: 2}
    replay: {relabel: {real: 0.1, future: 0.3, actual: 0.6}}
