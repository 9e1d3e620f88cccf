# The quicker presets of docs/results.md: hrl-rollout sweep experiments/headlines.yaml
cases:
  point-maze-large: {base: point-maze-large}
  fetch-reach: {base: fetch-reach}
  bit-flip: {base: bit-flip}
  bit-flip-without-her: {base: bit-flip, levels.0.replay.relabel: {real: 1}}
  fetch-push: {base: fetch-push}
seeds: [0, 1, 2]
