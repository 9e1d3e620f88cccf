# A flat agent against a learned hierarchy: hrl-rollout sweep experiments/flat-or-hac.yaml
cases:
  maze-flat: {base: point-maze-medium-flat}
  maze-hac: {base: point-maze-medium-hac}
  reacher-flat: {base: ant-reacher-flat}
  reacher-hac: {base: ant-reacher-hac}
seeds: [0, 1, 2]
