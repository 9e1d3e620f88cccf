"""Contrastive RL (Eysenbach et al., arXiv:2206.07568): no reward, only which future belongs to which step.

The actor here is deterministic, and explores by the level's noise.
"""

import numpy as np

from hrl_rollout import Critic, GradientLearner, tf

WIDTH = 64


def distance(a, b):
    return tf.sqrt(tf.reduce_sum(tf.square(a - b), -1) + 1e-6)


def all_distances(a, b):
    """Between each row of `a` and each of `b`, by one product."""
    squares = tf.reduce_sum(a * a, 1)[:, None] + tf.reduce_sum(b * b, 1) - 2 * tf.matmul(a, b, transpose_b=True)
    return tf.sqrt(tf.nn.relu(squares) + 1e-6)


class Embeddings(Critic):
    def layers(self, sizes, actions, hidden):
        return {"phi": (sizes.state + actions, *hidden, WIDTH), "psi": (sizes.goal, *hidden, WIDTH)}

    def value(self, network, seen, action):
        return -distance(network("phi", seen.state, action), network("psi", seen.goal))


class Contrastive(GradientLearner):
    class Options(GradientLearner.Options):
        logsumexp_penalty: float = 0.1
        action_penalty: float = 0.1

    def sample_replay(self, replay, updates, batch_size, rng):
        """Each goal lies a geometric number of steps ahead, within the row's episode."""
        rows = rng.integers(*replay.bounds(), (updates, batch_size), endpoint=True)
        _, last = replay.episode_bounds(rows)
        gamma = self.context.gamma
        within = rng.random(rows.shape) * (1 - gamma ** (last - rows + 1))
        ahead = (np.log1p(-within) / np.log(gamma)).astype(int)
        return replay.transitions(rows, replay.achieved(np.minimum(rows + ahead, last)))

    def loss(self, weights, targets, batch):
        seen, options = batch["seen"], self.options
        steps = self.network(weights, "critic/phi", seen.state, batch["action"])
        logits = -all_distances(steps, self.network(weights, "critic/psi", seen.goal))
        total = tf.reduce_logsumexp(logits, 1)
        q_loss = tf.reduce_mean(total - tf.linalg.diag_part(logits) + options.logsumexp_penalty * tf.square(total))

        action = self.action(weights, seen)
        (q,) = self.values(self.holding_critics(weights), seen, action)
        pi_loss = options.action_penalty * tf.reduce_mean(tf.square(action)) - tf.reduce_mean(q)
        return q_loss + pi_loss, {"q_loss": q_loss, "pi_loss": pi_loss}
