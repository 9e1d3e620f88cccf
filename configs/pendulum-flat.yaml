# Flat DDPG+HER swings a pendulum up.
env:
  id: PendulumGoal-v0
  action_repeat: 4  # with one decision per step, noise averages out and the pendulum never gets up
total_steps: 300_000
stop_at_success: 0.97
steps_per_iteration: 20_000
rollout_batch_size: 8
levels:
  - policy: actor-critic
    noise_eps: 0.1
    random_eps: 0.2
    options: {hidden: [64, 64, 64]}
    learner: {updates_per_step: 0.06, gamma: 0.97, critics: 2}
    replay: {relabel: {real: 0.2, future: 0.6, actual: 0.2}}
