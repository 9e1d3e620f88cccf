# Three learned levels swing a pendulum up.
env:
  id: PendulumGoal-v0
total_steps: 300_000
stop_at_success: 0.97
steps_per_iteration: 20_000
rollout_batch_size: 8
levels:
  - policy: actor-critic
    noise_eps: 0.1
    random_eps: 0.2
    options: {hidden: [64, 64], layer_norm: true}
    learner: {updates_per_step: 0.015, gamma: 0.9, tau: 0.02, critics: 2}
    replay: {subgoal_penalty: 10, relabel: {real: 0.4, future: 0.4, actual: 0.2}}
  - policy: actor-critic
    horizon: 20
    noise_eps: 0.1
    random_eps: 0.2
    options: {hidden: [64, 64, 64], subgoal_reach: [1.5, 3]}
    learner: {updates_per_step: 0.05, gamma: 0.9, tau: 0.02, critics: 2}
    replay: {subgoal_penalty: 10}
  - policy: actor-critic
    horizon: 10
    noise_eps: 0.1
    random_eps: 0.2
    options: {hidden: [64, 64]}
    learner: {updates_per_step: 0.03, gamma: 0.9}
