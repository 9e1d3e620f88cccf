# A landmark graph over a learned walker solves the large ant maze.
env:
  id: AntMaze_Large-v5
  action_repeat: 2
  action_scale: 0.15  # at full strength the ant flips over
total_steps: 1_000_000
stop_at_success: 0.95
steps_per_iteration: 50_000
evaluation: {episodes: 16}
rollout_batch_size: 8
levels:
  - policy: landmarks
    options: {spacing: 2, lookahead: 3.3}  # nearer subgoals slow the ant, and long routes run out of time
  - policy: actor-critic
    horizon: 14
    random_eps: 0.05
    options:
      hidden: [128, 128]
      observation_range: [0, 27]  # the rest are contact forces
      see_goal: false
      max_offset: 1.5
      body_frame: {orientation: 1, vectors: [13]}
    learner: {batch_size: 256, updates_per_step: 0.3, gamma: 0.93, value_bound: 20, tau: 0.02, critics: 2}
    replay:
      capacity: 250_000
      progress_bonus: 1.5
      tilt_cost: 4  # an ant that has flipped over stays so
      relabel: {real: 0.5, future: 0.3, achieved: 0.2}
