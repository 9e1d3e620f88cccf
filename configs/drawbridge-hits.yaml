# Timed subgoals let a parent hold a ship back, so that it meets the opening bridge at speed.
env:
  id: Drawbridge-v0
  action_repeat: 20
total_steps: 1_000_000
steps_per_iteration: 100_000
evaluation: {episodes: 1}  # every episode starts alike
rollout_batch_size: 16
test_subgoal_perc: 0.1
levels:
  - policy: actor-critic
    noise_eps: 0
    random_eps: 0.1
    options: {hidden: [64, 64, 64]}
    # The best plan lies next to a crash. SAC's spread keeps a margin from it, where DDPG swings over the edge and back.
    learner: {name: sac, batch_size: 128, updates_per_step: 0.03, gamma: 0.98}
    replay: {count_steps: true, subgoal_penalty: 3.5, relabel: {real: 1}}
  - policy: timed
    horizon: 15
    goal:
      observation_dims: [1]  # the speed
      low: [0, 0]
      high: [10, 1]
      groups: [{dims: [0], tolerance: 0.3}, {dims: [1], tolerance: 0.15}]
    noise_eps: 0.1
    random_eps: 0.05
    options: {hidden: [64, 64]}
    learner: {batch_size: 128, updates_per_step: 0.015, preactivation_l2: 0.001}
