# From this folder: hrl-rollout train td3.yaml
env: {id: FetchReach-v4}
total_steps: 2000
steps_per_iteration: 1000
evaluation: {episodes: 10}
rollout_batch_size: 2
levels:
  - policy: actor-critic
    options: {hidden: [64]}
    learner: {name: "td3:Td3", updates_per_step: 1.0, batch_size: 128, learning_rate: 0.003, tau: 0.02, gamma: 0.9, action_l2: 0.1}
