# The flat agent to compare with ant-on-walker: the walker's inputs and rewards, and the parent's view of the arena.
env:
  id: AntFourRooms-v0
  action_scale: 0.5
total_steps: 200_000
stop_at_success: 0.9
steps_per_iteration: 10_000
evaluation: {episodes: 8}
rollout_batch_size: 1
levels:
  - policy: actor-critic
    random_eps: 0.05
    options:
      hidden: [96, 96]
      octaves: 2
      max_offset: 1.5
      body_frame: {orientation: 3, vectors: [15]}
    learner: {batch_size: 128, updates_per_step: 0.3, gamma: 0.95, value_bound: 30, tau: 0.02, critics: 2}
    replay:
      progress_bonus: 1.5
      tilt_cost: 4
      relabel: {real: 0.4, future: 0.3, achieved: 0.3}
