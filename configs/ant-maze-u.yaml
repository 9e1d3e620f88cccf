# A landmark graph over a learned walker solves the ant U-maze.
env:
  id: AntMaze_UMaze-v5
  action_repeat: 4
  action_scale: 0.12
total_steps: 1_000_000
stop_at_success: 0.92
steps_per_iteration: 50_000
evaluation: {episodes: 16}
rollout_batch_size: 8
levels:
  - policy: landmarks
    options: {spacing: 2}
  - policy: actor-critic
    horizon: 20
    random_eps: 0.1
    options: {hidden: [128, 128, 128], observation_range: [0, 27], see_goal: false, max_offset: 3}
    learner: {updates_per_step: 0.1, gamma: 0.95, tau: 0.02, action_l2: 0, preactivation_l2: 0.01}
    replay: {capacity: 250_000}
