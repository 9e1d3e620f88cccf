# One, two and three levels on the pendulum: hrl-rollout sweep experiments/depth.yaml
cases:
  one-level: {base: pendulum-flat}
  two-levels: {base: pendulum-hac2}
  three-levels: {base: pendulum-hac3}
seeds: [0, 1, 2]
