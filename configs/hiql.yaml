# HIQL as two nested levels, from a dataset alone, on OGBench's medium point maze.
env:
  id: ogbench:pointmaze-medium-v0
dataset:
  path: data/pointmaze-medium-navigate.npz  # experiments/make_pointmaze_data.py makes it
  updates: 20_000
total_steps: 0
steps_per_iteration: 5000
evaluation: {episodes: 10}
rollout_batch_size: 5
levels:
  - policy: actor-critic
    options: {hidden: [64, 64, 64], octaves: 3, subgoal_reach: [5, 5]}
    learner: {name: hiql-parent}
  - policy: actor-critic
    horizon: 1  # a new subgoal at every step
    options: {hidden: [64, 64, 64], octaves: 3, layer_norm: true}
    learner: {name: hiql, gamma: 0.99, tau: 0.02}
