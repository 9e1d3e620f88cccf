# DQN+HER flips 15 bits to match a goal.
env:
  id: BitFlip-v0
  kwargs: {n_bits: 15}
total_steps: 60_000
stop_at_success: 1.0
evaluation: {episodes: 50}
rollout_batch_size: 16
levels:
  - policy: q-network
    options: {hidden: [128]}
    random_eps: 0.2
    learner: {updates_per_step: 0.25, batch_size: 128, gamma: 0.9, tau: 0.02}
