# Curiosity on and off, in the ant's four rooms: hrl-rollout sweep experiments/curiosity.yaml
cases:
  plain: {base: ant-four-rooms-hac}
  curious: {base: ant-four-rooms-chac}
seeds: [0, 1, 2]
