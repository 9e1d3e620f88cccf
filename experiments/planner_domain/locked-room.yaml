# The locked-room planner over a learned walker. Train it from this folder.
env:
  factory: locked_room:make_env
total_steps: 20_000
stop_at_success: 0.95
steps_per_iteration: 2000
levels:
  - policy: pddl
    options: {domain: "locked_room:LockedRoomDomain"}
  - policy: actor-critic
    horizon: 20
    learner: {updates_per_step: 0.2, action_l2: 0.1}
