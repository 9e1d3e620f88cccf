# A learned hierarchy against a flat agent on the medium point maze: hrl-rollout sweep experiments/medium-maze.yaml
cases:
  flat: {base: point-maze-medium-flat}
  hac: {base: point-maze-medium-hac}
seeds: [0, 1, 2]
