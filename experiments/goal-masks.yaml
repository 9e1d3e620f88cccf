# Masks over the goal's own dimensions, as their authors ran them, against plain hindsight. From this folder:
# hrl-rollout sweep goal-masks.yaml
#
# Each tried two settings on seed 0, and has the better here: random_eps of 0.2 or 0.3, and a target of 10% or 40%.
base: tasks/crane.yaml
cases:
  no-masks: {levels.0.random_eps: 0.3}
  masks:
    curriculum_sampling: stochastic3_10_0_50_10
    levels.0.replay.full_goal_share: 1
    levels.0.replay.relabel: {"methods.seed_masks:AsSeen": 0.2, future: 0.8}
seeds: [200, 201, 202]
