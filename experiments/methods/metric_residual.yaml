# From this folder: hrl-rollout train metric_residual.yaml
env: {id: FetchReach-v4}
total_steps: 3000
steps_per_iteration: 1000
evaluation: {episodes: 10}
rollout_batch_size: 2
levels:
  - policy: actor-critic
    options: {critic: "metric_residual:MetricResidual"}
    learner: {updates_per_step: 1.0, batch_size: 128, tau: 0.02}
