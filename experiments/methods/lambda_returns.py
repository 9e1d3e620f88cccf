"""Multi-step hindsight (Yang et al., arXiv:2102.12962): the returns of 1 to n steps, averaged with weights λⁱ.

Longer returns carry a reward back sooner, but follow actions that were chosen for another goal.
"""

import numpy as np

from hrl_rollout import DdpgLearner, Transitions, tf


class LambdaReturns(DdpgLearner):
    class Options(DdpgLearner.Options):
        steps: int = 3
        decay: float = 0.7

    def sample_replay(self, replay, updates, batch_size, rng):
        """Each drawn row and those after it, (updates, batch, steps, ...), all scored for the first one's goal."""
        rows, goals, penalty = replay.draw(updates, batch_size, rng)
        ahead, last = rows[..., None] + np.arange(self.options.steps), replay.episode_bounds(rows)[1][..., None]
        return replay.transitions(np.minimum(ahead, last), goals[:, :, None], penalty[..., None]), ahead <= last

    def prepare(self, rows, rng):
        path, exists = rows
        weight = (self.options.decay ** np.arange(self.options.steps) * exists).astype(np.float32)
        return super().prepare(Transitions(*(column[:, :, 0] for column in path)), rng) | {
            "rewards": path.reward,
            "discounts": path.discount,
            "later": [
                self.policy.inputs(path.next_state[:, :, step], path.next_goal[:, :, step])
                for step in range(self.options.steps)
            ],
            "weight": weight / weight.sum(-1, keepdims=True),
        }

    def target(self, weights, targets, batch):
        mixed, earned, discount = 0.0, 0.0, 1.0
        for step, seen in enumerate(batch["later"]):
            earned += discount * batch["rewards"][:, step]
            discount *= batch["discounts"][:, step]
            value = tf.clip_by_value(self.next_value(weights, targets, seen, batch), *self.context.value_range)
            mixed += batch["weight"][:, step] * (earned + discount * value)
        return mixed
