# A parent chooses among eight directions, and its child learns to walk them.
env:
  id: AntReacher-v0
  action_scale: 0.5  # a stronger ant flips over at walls
total_steps: 40_000
steps_per_iteration: 10_000
evaluation: {episodes: 8}
levels:
  - policy: skills
    options:
      hidden: [64, 64]
      observation_range: [0, 2]
      close_up: 1
      skills:
        - offset: [1.5, 0]
        - offset: [1.1, 1.1]
        - offset: [0, 1.5]
        - offset: [-1.1, 1.1]
        - offset: [-1.5, 0]
        - offset: [-1.1, -1.1]
        - offset: [0, -1.5]
        - offset: [1.1, -1.1]
    learner: {batch_size: 128, updates_per_step: 0.1, gamma: 0.94}
    replay: {relabel: {real: 0.2, future: 0.5, actual: 0.3}}
  - policy: actor-critic
    horizon: 10
    goal: {achieved_dims: [0, 1]}
    random_eps: 0.05
    options:
      hidden: [96, 96]
      observation_range: [2, 29]
      see_goal: false
      max_offset: 1.5
      body_frame: {orientation: 3, vectors: [15]}
    learner: {batch_size: 128, updates_per_step: 0.3, gamma: 0.92, value_bound: 17, tau: 0.02, critics: 2}
    replay:
      progress_bonus: 1.5
      tilt_cost: 4
      relabel: {real: 0.5, future: 0.3, achieved: 0.2}
