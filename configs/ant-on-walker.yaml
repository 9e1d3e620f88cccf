# A new parent leads the walker of ant-skills among walls. Train that into runs/walker first.
env:
  id: AntFourRooms-v0
  action_scale: 0.5  # a stronger ant flips over at walls
total_steps: 200_000
stop_at_success: 0.9
steps_per_iteration: 3000
evaluation: {episodes: 8}
rollout_batch_size: 1  # episodes are long, so it learns after each
levels:
  - policy: skills
    options:
      hidden: [64, 64]
      observation_range: [0, 2]
      close_up: 1
      octaves: 2
      skills:
        - offset: [1.5, 0]
        - offset: [1.1, 1.1]
        - offset: [0, 1.5]
        - offset: [-1.1, 1.1]
        - offset: [-1.5, 0]
        - offset: [-1.1, -1.1]
        - offset: [0, -1.5]
        - offset: [1.1, -1.1]
    learner: {batch_size: 128, updates_per_step: 0.5, gamma: 0.94}
    replay: {relabel: {real: 0.1, future: 0.3, actual: 0.3, achieved: 0.3}}
  - policy: actor-critic
    init_from: {run: runs/walker, level: 1}
    frozen: true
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
