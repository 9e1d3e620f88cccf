# A thin maze of 25 cells, whose route takes at least 15. The direct way would take 9.
env:
  id: ThinMaze-v0
  kwargs: {size: 5, min_route: 15, layout_seed: 0}
total_steps: 72_000
stop_at_success: 0.9
steps_per_iteration: 8000
evaluation: {episodes: 32}
rollout_batch_size: 32
compute_Q: false
workers: 1
levels:
  - policy: actor-critic
    noise_eps: 0.1
    random_eps: 0.1
    options: {hidden: [64, 64], octaves: 4, close_up: 0.3}
    learner: {batch_size: 128, updates_per_step: 0.15, gamma: 0.96}
    replay:
      absorbing_goal: true
      relabel: {real: 1, future: 5, actual: 1, achieved: 1, task: 1}
