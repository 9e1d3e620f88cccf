# Every curriculum that chooses goals, and none, with one learner for each task. From this folder:
# hrl-rollout sweep curricula.yaml
#
# On each task, every method tried two settings on seed 0, and has the better here. One was its defaults, and the other:
#   none          random_eps: 0.3
#   mega, omega   cutoff: null, bandwidth: 0.2, recent_candidates: 200
#   skew-fit      bandwidth: 0.2
#   intermediate  history_len: 50
#   vds           roaming: 0
#   hgg           lipschitz: 1
# The maze has no vds, which needs goals that vary.
cases:
  crane-none: {base: &crane tasks/crane.yaml, levels.0.random_eps: 0.3}
  crane-mega: {base: *crane, curriculum.name: mega}
  crane-omega: {base: *crane, curriculum.name: omega}
  crane-skew-fit: {base: *crane, curriculum.name: skew-fit, curriculum.options: {bandwidth: 0.2}}
  crane-intermediate: {base: *crane, curriculum.name: intermediate, curriculum.options: {history_len: 50}}
  crane-vds: {base: *crane, curriculum.name: vds}
  crane-hgg: {base: *crane, curriculum.name: hgg}
seeds: [200, 201, 202]
