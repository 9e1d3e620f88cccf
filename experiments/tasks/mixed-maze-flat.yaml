# One level on the inputs of mixed-maze.yaml's top. Train it from the repository's root.
env:
  id: PointMaze_UMaze-v3
  wrappers: ["experiments.tasks.mixed_maze:Mixed"]
  action_repeat: 4
total_steps: 200_000
stop_at_success: 0.9
steps_per_iteration: 10_000
evaluation: {episodes: 32}
rollout_batch_size: 8
compute_Q: false
workers: 1
levels:
  - policy: "experiments.tasks.mixed_maze:WithoutOffset"
    options: {hidden: [64, 64, 64]}
    learner: {batch_size: 128, updates_per_step: 0.09, gamma: 0.97, critics: 2}
    replay: {relabel: {real: 0.1, future: 0.4, actual: 0.5}}
