"""TD3 (Fujimoto et al. 2018): twin critics, a smoothed target, and an actor that learns less often than they do."""

import numpy as np

from hrl_rollout import GradientLearner, tf


class Td3(GradientLearner):
    """Departs from the paper in that Adam's momentum, and the target networks, move on between the actor's turns."""

    class Options(GradientLearner.Options):
        smoothing: float = 0.2
        noise_clip: float = 0.5
        actor_every: int = 2

    def add_weights(self, rng):
        self.policy.add_critics(2, rng)

    def prepare(self, transitions, rng):
        batch, options = super().prepare(transitions, rng), self.options
        noise = rng.normal(0, options.smoothing, batch["action"].shape)
        turns = np.arange(len(noise)) % options.actor_every == 0
        return batch | {
            "noise": noise.clip(-options.noise_clip, options.noise_clip).astype(np.float32),
            "actors_turn": turns.astype(np.float32),
        }

    def loss(self, weights, targets, batch):
        seen, next_seen = batch["seen"], batch["next_seen"]
        smoothed = self.action(targets, next_seen) + batch["noise"]
        next_value = tf.minimum(*self.values(targets, next_seen, tf.clip_by_value(smoothed, -1, 1)))
        target = batch["reward"] + batch["discount"] * next_value
        q_loss, report = self.critic_loss(self.values(weights, seen, batch["action"]), target)

        action = self.action(weights, seen)
        value = self.values(self.holding_critics(weights), seen, action)[0]
        pi_loss = self.settings.action_l2 * tf.reduce_mean(tf.square(action)) - tf.reduce_mean(value)
        return q_loss + batch["actors_turn"] * pi_loss, report | {"pi_loss": pi_loss}
