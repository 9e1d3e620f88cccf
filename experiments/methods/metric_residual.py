"""The metric residual critic (Liu et al., arXiv:2208.08133): Q is minus a distance that need not be symmetric."""

from hrl_rollout import Critic, tf

LATENT, HEAD = 64, 16


class MetricResidual(Critic):
    def layers(self, sizes, actions, hidden):
        return {
            "here": (sizes.state + actions, *hidden, LATENT),
            "there": (sizes.joint, *hidden, LATENT),
            "symmetric": (LATENT, LATENT, HEAD),
            "residual": (LATENT, LATENT, HEAD),
        }

    def value(self, network, seen, action):
        x, y = network("here", seen.state, action), network("there", seen.joint)
        u, v = (network(head, x) - network(head, y) for head in ("symmetric", "residual"))
        metric = tf.sqrt(tf.reduce_mean(tf.square(u), 1) + 1e-12)  # the root has no gradient at 0
        return -(metric + tf.reduce_max(tf.nn.relu(v), 1))
