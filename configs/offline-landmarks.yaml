# A landmark graph and a cloned child, from a dataset alone, solve OGBench's point mazes.
env:
  id: ogbench:pointmaze-giant-v0
dataset:
  path: data/pointmaze-giant-stitch.npz  # experiments/make_pointmaze_data.py makes it
  updates: 4000
total_steps: 0
steps_per_iteration: 2000
evaluation: {episodes: 10}
rollout_batch_size: 5
levels:
  - policy: landmarks
  - policy: actor-critic
    horizon: 20
    options: {hidden: [64, 64, 64]}
    learner: {name: gcbc}
    replay: {relabel: {future: 1}}
