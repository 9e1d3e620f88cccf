# A baseline: what `auto` would choose for this maze if its walls stayed.
env: {id: ChangingMaze-v0}
total_steps: 200_000
steps_per_iteration: 20_000
evaluation: {episodes: 100}
levels:
  - policy: landmarks
    options: {lookahead: 2.9}
  - policy: actor-critic
    horizon: 6
    options: {hidden: [64, 64, 64]}
    learner: {critics: 2, batch_size: 128, gamma: 0.833, updates_per_step: 0.25}
