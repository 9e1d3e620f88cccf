# Every curriculum that chooses goals, and none, on tasks whose own goals chance never meets:
# hrl-rollout sweep experiments/curricula.yaml
# On the maze, omega has the preset's tuned options, and the others their defaults. The arm tasks' settings are untuned.
cases:
  maze-none: {base: thin-maze-omega, env.kwargs.layout_seed: 100, curriculum.name: null}
  maze-mega: {base: thin-maze-omega, env.kwargs.layout_seed: 100, curriculum.name: mega}
  maze-omega: {base: thin-maze-omega, env.kwargs.layout_seed: 100, curriculum.name: omega}
  maze-skew-fit: {base: thin-maze-omega, env.kwargs.layout_seed: 100, curriculum.name: skew-fit}
  maze-intermediate: {base: thin-maze-omega, env.kwargs.layout_seed: 100, curriculum.name: intermediate}
  maze-vds: {base: thin-maze-omega, env.kwargs.layout_seed: 100, curriculum.name: vds}
  maze-hgg: {base: thin-maze-omega, env.kwargs.layout_seed: 100, curriculum.name: hgg}

  air-none: &air
    base: fetch-pick-and-place
    env.id: PickInAir-v0
    total_steps: 1_000_000
    levels.0.replay.motion_bonus: 0
    levels.0.replay.motion_bonus_rows: null
    levels.0.replay.relabel: {real: 1, future: 4, task: 3, achieved: 1, actual: 1}
  air-mega: {<<: *air, curriculum.name: mega}
  air-omega: {<<: *air, curriculum.name: omega}
  air-skew-fit: {<<: *air, curriculum.name: skew-fit}
  air-intermediate: {<<: *air, curriculum.name: intermediate}
  air-vds: {<<: *air, curriculum.name: vds}
  air-hgg: {<<: *air, curriculum.name: hgg}

  stack-none: &stack
    base: tower-2-flat
    total_steps: 3_000_000
    levels.0.replay.motion_bonus: 0
    levels.0.replay.motion_bonus_rows: null
    levels.0.replay.partial_credit: 0
    levels.0.replay.relabel: {real: 1, future: 4, task: 3, achieved: 1, actual: 1}
  stack-mega: {<<: *stack, curriculum.name: mega}
  stack-omega: {<<: *stack, curriculum.name: omega}
  stack-skew-fit: {<<: *stack, curriculum.name: skew-fit}
  stack-intermediate: {<<: *stack, curriculum.name: intermediate}
  stack-vds: {<<: *stack, curriculum.name: vds}
  stack-hgg: {<<: *stack, curriculum.name: hgg}
seeds: [100, 101, 102]
