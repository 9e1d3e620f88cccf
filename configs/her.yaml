# Flat DDPG+HER for your own task: train her env.id=my_module:MyEnv-v0
env:
  id: FetchReach-v4
total_steps: 20_000
steps_per_iteration: 2000
rollout_batch_size: 2
levels:
  - policy: actor-critic
