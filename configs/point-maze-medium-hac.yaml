# Two learned levels solve the medium point maze.
env:
  id: PointMaze_Medium-v3
  action_repeat: 4
total_steps: 400_000
stop_at_success: 0.98
steps_per_iteration: 40_000
rollout_batch_size: 8
levels:
  - policy: actor-critic
    options: {hidden: [64, 64, 64], octaves: 3, subgoal_reach: [1.5, 1.5]}
    learner: {updates_per_step: 0.04, gamma: 0.95, critics: 2}
    replay: {subgoal_penalty: 8, relabel: {real: 0.1, future: 0.3, actual: 0.6}}
  - policy: actor-critic
    horizon: 8
    options: {hidden: [64, 64]}
    learner: {updates_per_step: 0.02, gamma: 0.88}
