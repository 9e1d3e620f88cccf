# A landmark graph over a learned walker solves the ant U-maze.
env:
  id: AntMaze_UMaze-v5
  action_repeat: 2
  action_scale: 0.15  # at full strength the ant flips over
total_steps: 400_000
stop_at_success: 0.93
steps_per_iteration: 25_000
evaluation: {episodes: 16}
rollout_batch_size: 8
levels:
  - policy: landmarks
    options: {spacing: 2}
  - policy: actor-critic
    horizon: 12
    random_eps: 0.05
    options:
      hidden: [96, 96]
      observation_range: [0, 27]  # the rest are contact forces
      see_goal: false
      max_offset: 1.5
      body_frame: {orientation: 1, vectors: [13]}
    learner: {batch_size: 128, updates_per_step: 0.3, gamma: 0.93, value_bound: 20, tau: 0.02, critics: 2}
    replay:
      capacity: 250_000
      progress_bonus: 1.5
      tilt_cost: 4  # nearly every failure is a flip
      relabel: {real: 0.5, future: 0.3, achieved: 0.2}
