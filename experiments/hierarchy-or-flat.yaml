# Each large maze's hierarchy, beside a flat agent: hrl-rollout sweep experiments/hierarchy-or-flat.yaml
cases:
  giant: &giant {base: auto, env.id: "ogbench:pointmaze-giant-v0", total_steps: 300_000, stop_at_success: null}
  giant-flat: &giant-flat
    base: thin-maze-omega
    env.id: "ogbench:pointmaze-giant-v0"
    env.action_repeat: 5
    total_steps: 300_000
    steps_per_iteration: 50_000
    evaluation.episodes: 5
    rollout_batch_size: 8
    levels.0.learner.gamma: 0.99
    levels.0.options.close_up: 2
  teleport: {<<: *giant, env.id: "ogbench:pointmaze-teleport-v0"}
  teleport-flat: {<<: *giant-flat, env.id: "ogbench:pointmaze-teleport-v0"}
  ant: {base: ant-maze-large}
  ant-flat:
    base: ant-maze-large
    total_steps: 450_000
    levels:
      - policy: actor-critic
        random_eps: 0.05
        options:
          hidden: [96, 96, 96]
          octaves: 3
          observation_range: [0, 27]
          max_offset: 3
          body_frame: {orientation: 1, vectors: [13]}
        learner:
          {batch_size: 128, updates_per_step: 0.2, gamma: 0.99, tau: 0.02, critics: 2}
        replay: {motion_bonus: 0.3, relabel: {real: 0.1, future: 0.7, actual: 0.2}}
seeds: [120, 121, 122]
