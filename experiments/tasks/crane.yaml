# Plain hindsight replay, with no bonus. From experiments/: hrl-rollout train tasks/crane.yaml
env: {id: "tasks.crane:Crane-v0"}
total_steps: 40_000
stop_at_success: 0.9
steps_per_iteration: 4000
evaluation: {episodes: 32}
rollout_batch_size: 16
compute_Q: false
workers: 1
levels:
  - policy: actor-critic
    noise_eps: 0.2
    random_eps: 0.2
    options: {hidden: [64, 64], close_up: 0.2}
    learner: {batch_size: 128, updates_per_step: 0.3, gamma: 0.92, action_l2: 0.3}
    replay: {absorbing_goal: true, relabel: {real: 0.2, future: 0.8}}
