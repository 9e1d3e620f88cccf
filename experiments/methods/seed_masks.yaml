# From this folder: hrl-rollout train seed_masks.yaml
env: {id: FetchReach-v4}
total_steps: 3000
steps_per_iteration: 1000
evaluation: {episodes: 10}
rollout_batch_size: 2
curriculum_sampling: stochastic3_10_0_50_10  # over single dimensions
levels:
  - policy: actor-critic
    learner: {updates_per_step: 1.0, tau: 0.02}
    replay: {full_goal_share: 1, relabel: {"seed_masks:AsSeen": 0.2, future: 0.8}}
