"""HiTS's child (Gürtler et al., arXiv:2112.03100): all that counts is where it is when the countdown ends."""

import numpy as np

from hrl_rollout.core.learner import Transitions
from hrl_rollout.core.types import Array
from hrl_rollout.learners.ddpg import DdpgLearner
from hrl_rollout.policies.timed import TimedPolicy
from hrl_rollout.replay.replay import ReplayView


class HitsLearner(DdpgLearner):
    """Its value is the chance of being there on time, less 1."""

    trains = TimedPolicy
    honours_costs = False
    clones_datasets = False
    replay_columns = ("countdown",)

    def sample_replay(self, replay: ReplayView, updates: int, batch_size: int, rng: np.random.Generator) -> Transitions:
        rows, goals, penalty = replay.draw(updates, batch_size, rng)
        usual = replay.transitions(rows, goals, penalty)
        left = countdowns(replay, rows, goals, self.policy.horizon, rng)
        met = replay.goal_space.met(replay.achieved(rows), goals)
        lost = penalty | (replay.get("terminateds", rows) & ~replay.get("success", rows))
        over = (left == 1) | lost
        return usual._replace(
            goal=np.concatenate([goals, left[..., None]], -1, dtype=np.float32),
            next_goal=np.concatenate([goals, left[..., None] - 1], -1, dtype=np.float32),
            reward=-(lost | (over & ~met)).astype(np.float32),
            discount=(~over).astype(np.float32),
            met=over & met & ~lost,
        )


def countdowns(replay: ReplayView, rows: Array, goals: Array, horizon: int, rng: np.random.Generator) -> Array:
    """For a goal that the attempt went on to achieve, a time at which it did. Any other keeps the row's countdown."""
    ahead = rows[..., None] + np.arange(horizon)
    last = replay.episode_bounds(rows)[1][..., None]
    there = (replay.achieved(np.minimum(ahead, last)) == goals[..., None, :]).all(-1) & (ahead <= last)
    return np.where(there.any(-1), 1 + (there * rng.random(there.shape)).argmax(-1), replay.get("countdown", rows))
