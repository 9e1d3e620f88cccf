"""HRAC (Zhang et al., arXiv:2006.11485): a parent pays for subgoals that lie more than one attempt away.

Two cells of a grid are adjacent if an attempt has been in both. A network learns to keep those within a distance of 1.
Unlike the paper's, it is trained with every update, and both levels learn by DDPG.
"""

import numpy as np

from hrl_rollout import DdpgLearner, tf

WIDTH = 32
NEAR, FAR = 1.0, 1.2


def contrastive_loss(distance, adjacent):
    return tf.reduce_mean(adjacent * tf.nn.relu(distance - NEAR) + (1 - adjacent) * tf.nn.relu(FAR - distance))


class Hrac(DdpgLearner):
    """For a parent with a `subgoal_reach`, whose subgoals have two or three dimensions."""

    replay_columns = ("child/obs",)

    class Options(DdpgLearner.Options):
        cells: int = 16
        """Along each dimension of the subgoals."""
        penalty: float = 20.0

    def add_weights(self, rng):
        super().add_weights(rng)
        self.grid = (self.options.cells,) * self.policy.action_space.size
        self.pairs, self.rows_read = np.zeros(0, np.int64), 0  # each pair is one cell · all cells + the other
        self.policy.add_network("adjacency", self.policy.mlp(len(self.grid), WIDTH), rng)

    def place(self, state):
        """Where a state is, with the subgoals' bounds at ±1."""
        return self.policy.action_space.to_unit(self.policy.child_policy.goal_space.project(state))

    def sample_replay(self, replay, updates, batch_size, rng):
        first, last = replay.bounds()
        rows, self.rows_read = np.arange(max(first, self.rows_read), last + 1), last + 1
        states, end = replay.get("child/obs", rows), replay.get("new_obs", rows)[:, None]
        padding = np.arange(states.shape[1]) >= replay.get("child/length", rows)[:, None]
        paths = self.place(np.concatenate([np.where(padding[..., None], end, states), end], 1))
        index = ((paths + 1) / 2 * self.options.cells).astype(int)
        cells = np.ravel_multi_index(np.moveaxis(index, -1, 0), self.grid, mode="clip")  # (attempts, steps)
        self.pairs = np.union1d(self.pairs, cells[:, :, None] * np.prod(self.grid) + cells[:, None])
        drawn = replay.draw(updates, batch_size, rng)
        return replay.transitions(*drawn)._replace(action=replay.get("actions", drawn[0]))  # as given, not as achieved

    def prepare(self, transitions, rng):
        """Each row gets two visited cells."""
        count = np.prod(self.grid)
        cells = rng.choice(np.unique(self.pairs // count), (2, *transitions.reward.shape))
        centres = (2 * np.stack(np.unravel_index(cells, self.grid), -1) + 1) / self.options.cells - 1
        adjacent = np.isin(cells[0] * count + cells[1], self.pairs)
        more = {"one": centres[0], "other": centres[1], "adjacent": adjacent, "here": self.place(transitions.state)}
        return super().prepare(transitions, rng) | {name: each.astype(np.float32) for name, each in more.items()}

    def distance(self, weights, one, other):
        gap = self.network(weights, "adjacency", one) - self.network(weights, "adjacency", other)
        return tf.sqrt(tf.reduce_sum(tf.square(gap), 1) + 1e-6)

    def actor_loss(self, weights, seen, output, batch):
        loss, report = super().actor_loss(weights, seen, output, batch)
        bounds, held = self.policy.action_space, {"adjacency": tf.stop_gradient(weights["adjacency"])}
        reach = np.float32(2 * np.array(self.policy.options.subgoal_reach) / np.subtract(bounds.high, bounds.low))
        distance = self.distance(held, batch["here"], batch["here"] + reach * tf.tanh(output))
        excess = tf.reduce_mean(tf.nn.relu(distance - NEAR))
        return loss + self.options.penalty * excess, report | {"excess": excess}

    def loss(self, weights, targets, batch):
        loss, report = super().loss(weights, targets, batch)
        own = contrastive_loss(self.distance(weights, batch["one"], batch["other"]), batch["adjacent"])
        return loss + own, report | {"adjacency_loss": own}

    def get_state(self):
        return super().get_state() | {"pairs": self.pairs, "rows_read": self.rows_read}

    def set_state(self, state):
        super().set_state(state)
        self.pairs, self.rows_read = state["pairs"], state["rows_read"]
