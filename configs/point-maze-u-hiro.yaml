# HIRO on the U-shaped point maze: relative subgoals, dense rewards, its correction, and no hindsight.
env:
  id: PointMaze_UMaze-v3
  action_repeat: 4
total_steps: 200_000
stop_at_success: 0.9
steps_per_iteration: 10_000
evaluation: {episodes: 32}
rollout_batch_size: 8
test_subgoal_perc: 0
levels:
  - policy: actor-critic
    noise_eps: 0.3
    options: {hidden: [64, 64], subgoal_reach: [1, 1]}
    learner:
      name: hiro
      options: {compared_steps: null}
      batch_size: 64
      updates_per_step: 0.05
      gamma: 0.9
      critics: 2
    replay: {terms: [distance], relabel: {real: 1}}
  - policy: actor-critic
    horizon: 5
    ends_on_arrival: false
    options: {see_goal: false}
    learner: {batch_size: 128, updates_per_step: 0.03, gamma: 0.8, critics: 2}
    replay: {terms: [distance], relabel: {real: 1}}
