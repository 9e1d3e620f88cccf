# Flat DDPG+HER places the Shadow hand's five fingertips.
env:
  id: HandReach-v3
  action_repeat: 5
total_steps: 500_000
stop_at_success: 0.9
steps_per_iteration: 25_000
evaluation: {episodes: 16}
rollout_batch_size: 8
levels:
  - policy: actor-critic
    noise_eps: 0.1
    random_eps: 0
    options: {hidden: [128, 128, 128]}
    learner: {updates_per_step: 0.1, gamma: 0.7, tau: 0.05, action_l2: 0, imitation: 30}
    replay: {relabel: {real: 0.1, future: 0.9}}
