# Every curriculum that chooses goals, and none, on tasks whose own goals chance never meets:
# hrl-rollout sweep experiments/curricula.yaml
# On the maze, mega and skew-fit share what they can of omega's tuned options. On the arms, no case has a motion bonus.
cases:
  maze-omega: &maze {base: thin-maze-omega, env.kwargs.layout_seed: 100}
  maze-none: {<<: *maze, curriculum.name: null}
  maze-mega:
    <<: *maze
    curriculum.name: mega
    curriculum.options: {cutoff: null, bandwidth: 0.2, recent_candidates: 200}
  maze-skew-fit: {<<: *maze, curriculum.name: skew-fit, curriculum.options: {bandwidth: 0.2}}
  maze-intermediate: {<<: *maze, curriculum.name: intermediate}
  maze-vds: {<<: *maze, curriculum.name: vds}
  maze-hgg: {<<: *maze, curriculum.name: hgg}

  air-none: &air
    base: fetch-pick-and-place
    env.id: PickInAir-v0
    total_steps: 500_000
    stop_at_success: 0.9
    levels.0.replay.absorbing_goal: true
    levels.0.replay.motion_bonus: 0
    levels.0.replay.motion_bonus_rows: null
    levels.0.replay.relabel: {real: 1, future: 4, task: 3, achieved: 1, actual: 1}
  air-mega:
    <<: *air
    curriculum.name: mega
    curriculum.options: &on-the-table {cutoff: null, recent_candidates: 200, within_bounds: true}
  air-omega: {<<: *air, curriculum.name: omega, curriculum.options: *on-the-table}
  air-skew-fit: {<<: *air, curriculum.name: skew-fit}
  air-intermediate: {<<: *air, curriculum.name: intermediate}
  air-vds: {<<: *air, curriculum.name: vds}
  air-hgg: {<<: *air, curriculum.name: hgg}

  stack-none: &stack
    base: tower-2-flat
    total_steps: 3_000_000
    levels.0.replay.absorbing_goal: true
    levels.0.replay.motion_bonus: 0
    levels.0.replay.motion_bonus_rows: null
    levels.0.replay.partial_credit: 0
    levels.0.replay.relabel: {real: 1, future: 4, task: 3, achieved: 1, actual: 1}
  stack-mega: {<<: *stack, curriculum.name: mega, curriculum.options: *on-the-table}
  stack-omega: {<<: *stack, curriculum.name: omega, curriculum.options: *on-the-table}
  stack-skew-fit: {<<: *stack, curriculum.name: skew-fit}
  stack-intermediate: {<<: *stack, curriculum.name: intermediate}
  stack-vds: {<<: *stack, curriculum.name: vds}
  stack-hgg: {<<: *stack, curriculum.name: hgg}
seeds: [100, 101, 102]
