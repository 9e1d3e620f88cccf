# Success against observation noise: hrl-rollout sweep experiments/observation-noise.yaml
base: pendulum-hac2
grid:
  obs_noise_coeff: [0, 0.02, 0.1]
seeds: [0, 1, 2]
