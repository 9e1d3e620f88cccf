# A flat agent crosses a maze whose route turns away from the goal, by first pursuing the rarest goals within its reach.
env:
  id: ThinMaze-v0
total_steps: 1_000_000
stop_at_success: 0.93
steps_per_iteration: 25_000
evaluation: {episodes: 32}
rollout_batch_size: 32
compute_Q: false
curriculum:
  name: omega
  options: {cutoff: null, bandwidth: 0.2, recent_candidates: 200}
levels:
  - policy: actor-critic
    noise_eps: 0.1
    random_eps: 0.1
    options: {hidden: [64, 64, 64], octaves: 5, close_up: 0.3}
    learner: {batch_size: 128, updates_per_step: 0.15, gamma: 0.98}
    replay:
      absorbing_goal: true  # for mazes that are judged at the last step
      relabel: {real: 1, future: 5, actual: 1, achieved: 1, task: 1}
