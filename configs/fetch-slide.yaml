# Flat DDPG+HER strikes a puck to a target out of reach.
env:
  id: FetchSlide-v4
  action_repeat: 3
total_steps: 1_000_000
stop_at_success: 0.6
steps_per_iteration: 25_000
evaluation: {episodes: 16}
rollout_batch_size: 8
levels:
  - policy: actor-critic
    noise_eps: 0.1
    random_eps: 0.1
    options: {hidden: [64, 64, 64]}
    learner: {batch_size: 128, updates_per_step: 0.3, gamma: 0.92, action_l2: 0.3, critics: 2}
    replay:
      moved_share: 0.8
      motion_bonus: 0.5
      motion_bonus_rows: 20_000
      relabel: {real: 0.2, future: 0.4, final: 0.3, actual: 0.1}  # `final` is where the puck came to rest
