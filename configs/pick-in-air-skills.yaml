# A parent learns when to reach for the block and when to lift it, as a choice between two masks.
env:
  id: PickInAir-v0
  effector: [0, 1, 2]
  action_repeat: 2
total_steps: 150_000
stop_at_success: 0.9
steps_per_iteration: 10_000
evaluation: {episodes: 16}
rollout_batch_size: 8
test_subgoal_perc: 0
levels:
  - policy: skills
    goal: {gaps: [[0, 1, 2]]}
    random_eps: 0.2
    options:
      see_goal: false
      skills:
        - mask: [3, 4, 5]  # the gap from the gripper to the block
        - mask: [0, 1, 2]  # the block
    learner: {batch_size: 128, updates_per_step: 0.03, gamma: 0.7}
    replay:
      moved_share: 0.5
      relabel: {real: 1}  # under another goal, the child would have acted differently
  - policy: actor-critic
    horizon: 5
    ends_on_arrival: false  # so that it learns to hold the block there
    goal: {gaps: [[0, 1, 2]]}
    noise_eps: 0.1
    random_eps: 0.2
    options: {hidden: [64, 64, 64], see_goal: false, close_up: 0.06}
    learner: {batch_size: 128, updates_per_step: 0.6, gamma: 0.92, value_bound: 12.5, critics: 2, action_l2: 0.3}
    replay:
      moved_share: 0.5
      full_goal_share: 0.5
      other_mask_share: 0.5
      relabel: {real: 0.25, future: 0.45, actual: 0.3}
