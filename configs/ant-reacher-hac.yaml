# Two learned levels walk an ant to a far point.
env:
  id: AntReacher-v0
total_steps: 1_000_000
stop_at_success: 0.9
steps_per_iteration: 50_000
evaluation: {episodes: 16}
rollout_batch_size: 8
levels:
  - policy: actor-critic
    options: {hidden: [64, 64], observation_range: [0, 2], subgoal_reach: [2, 2]}
    learner: {updates_per_step: 0.01, gamma: 0.9, tau: 0.05, action_l2: 0, preactivation_l2: 0.01, twin_critic: true}
    replay: {subgoal_penalty: 5, relabel: {real: 0.3, future: 0.5, actual: 0.2}}
  - policy: actor-critic
    horizon: 23
    goal: {achieved_dims: [0, 1]}
    random_eps: 0.1
    options: {hidden: [96, 96], observation_range: [2, 29], see_goal: false, max_offset: 3}
    learner: {updates_per_step: 0.15, gamma: 0.95, tau: 0.02, action_l2: 0, preactivation_l2: 0.01}
