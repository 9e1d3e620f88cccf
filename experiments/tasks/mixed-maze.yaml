# A learned subgoal space. No network sees the true position. Train it from the repository's root.
env:
  id: PointMaze_UMaze-v3
  wrappers: ["experiments.tasks.mixed_maze:Mixed"]
  action_repeat: 4
total_steps: 200_000
stop_at_success: 0.9
steps_per_iteration: 10_000
evaluation: {episodes: 32}
rollout_batch_size: 8
compute_Q: false
workers: 1
levels:
  - policy: "experiments.tasks.mixed_maze:WithoutOffset"
    options: {hidden: [64, 64, 64], subgoal_reach: [3, 3]}
    learner: {batch_size: 128, updates_per_step: 0.1, gamma: 0.95, critics: 2}
    replay: {subgoal_penalty: 12, relabel: {real: 0.1, future: 0.4, actual: 0.5}}
  - policy: actor-critic
    horizon: 8
    goal: {encoder: lesson, low: [-10, -10], high: [10, 10], tolerance: 1.2}
    options: {see_goal: false}
    learner: {batch_size: 128, updates_per_step: 0.03, gamma: 0.88}
