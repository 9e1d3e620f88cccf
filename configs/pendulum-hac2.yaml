# Two learned levels swing a pendulum up.
env:
  id: PendulumGoal-v0
total_steps: 600_000
stop_at_success: 0.98
steps_per_iteration: 20_000
rollout_batch_size: 8
test_subgoal_perc: 0.5  # with fewer tests, the parent may get by on subgoals that the child misses
levels:
  - policy: actor-critic
    noise_eps: 0.1
    random_eps: 0.2
    options: {hidden: [64, 64, 64], close_up: 0.4}  # failures are stalls just short of the goal
    # Twin critics and a short sight keep the parent from settling on subgoals that lead nowhere.
    learner: {updates_per_step: 0.03, gamma: 0.9, critics: 2}
    replay: {subgoal_penalty: 8, relabel: {real: 0.4, future: 0.4, actual: 0.2}}
  - policy: actor-critic
    horizon: 32
    noise_eps: 0.1
    random_eps: 0.2
    options: {hidden: [64, 64, 64], close_up: 0.4}
    learner: {updates_per_step: 0.05, gamma: 0.97}
