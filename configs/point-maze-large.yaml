# A landmark graph over DDPG+HER solves the large point maze.
env:
  id: PointMaze_Large-v3
total_steps: 100_000
stop_at_success: 1.0
steps_per_iteration: 10_000
evaluation: {episodes: 16}
levels:
  - policy: landmarks
  - policy: actor-critic
    horizon: 20
    options: {hidden: [64, 64, 64]}
    learner: {updates_per_step: 0.05, gamma: 0.95}
