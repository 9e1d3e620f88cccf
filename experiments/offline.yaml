# The offline baselines on OGBench's medium point maze:
# python experiments/make_pointmaze_data.py medium navigate --out data/pointmaze-medium-navigate.npz
# hrl-rollout sweep experiments/offline.yaml
base: hiql
cases:
  gcbc:
    levels:
      - policy: actor-critic
        options: {hidden: [64, 64, 64], octaves: 3}
        learner: {name: gcbc}
        replay: {relabel: {future: 1}}
  gciql:
    dataset.updates: 60_000
    levels:
      - policy: actor-critic
        options: {hidden: [64, 64, 64], layer_norm: true}
        learner: {name: gciql, gamma: 0.99, options: {alpha: 0.003}}
        replay: {relabel: {future: 1}}
  hiql:
seeds: [120, 121, 122]
