# Two learned levels, the upper one curious, walk an ant into another room.
env:
  id: AntFourRooms-v0
  action_scale: 0.7  # at full strength the ant often flips over
total_steps: 2_000_000
stop_at_success: 0.7
steps_per_iteration: 50_000
evaluation: {episodes: 16}
rollout_batch_size: 8
levels:
  - policy: actor-critic
    options: {hidden: [64, 64, 64], observation_range: [0, 2], octaves: 2, subgoal_reach: [1.5, 1.5]}
    learner:
      batch_size: 128
      updates_per_step: 0.02
      gamma: 0.94
      critics: 2
      eta: 0.75
      value_bound: 20
      forward_hidden: [64, 64]
    # A penalty that costs less than the long way round would make the parent seek it, and eta shrinks it.
    replay: {subgoal_penalty: 20, relabel: {real: 0.2, future: 0.5, actual: 0.3}}
  - policy: actor-critic
    horizon: 20
    goal: {achieved_dims: [0, 1]}
    noise_eps: 0.25
    random_eps: 0.1
    options: {hidden: [96, 96], observation_range: [2, 29], see_goal: false, max_offset: 1.5}
    learner: {batch_size: 128, updates_per_step: 0.15, gamma: 0.95, tau: 0.02}
    replay: {moved_share: 0.6}
