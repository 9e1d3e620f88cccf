# Curiosity on and off: hrl-rollout sweep experiments/curiosity.yaml
base: pendulum-hac2
cases:
  "off":
  "on": {levels.0.learner.eta: 0.5, levels.0.learner.forward_hidden: [64, 64]}
seeds: [0, 1, 2]
