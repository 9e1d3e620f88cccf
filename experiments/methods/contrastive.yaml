# From this folder: hrl-rollout train contrastive.yaml
env: {id: FetchReach-v4}
total_steps: 2000
steps_per_iteration: 1000
evaluation: {episodes: 10}
rollout_batch_size: 2
levels:
  - policy: actor-critic
    options: {critic: "contrastive:Embeddings"}
    learner: {name: "contrastive:Contrastive", updates_per_step: 0.5, batch_size: 128, gamma: 0.9}
