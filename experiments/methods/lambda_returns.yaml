# From this folder: hrl-rollout train lambda_returns.yaml
env: {id: FetchReach-v4}
total_steps: 2000
steps_per_iteration: 1000
evaluation: {episodes: 10}
rollout_batch_size: 2
levels:
  - policy: actor-critic
    learner: {name: "lambda_returns:LambdaReturns", updates_per_step: 1.0, tau: 0.02, options: {steps: 3, decay: 0.7}}
