"""What a curriculum needs of the policy that it chooses for: its values, and to roam once a goal is met."""

import numpy as np

from hrl_rollout.core.episode import Episode
from hrl_rollout.core.policy import Exploration, Policy, Situation
from hrl_rollout.core.types import Array
from hrl_rollout.curricula.curriculum import ROAMING
from hrl_rollout.policies.actor_critic import ActorCriticPolicy
from hrl_rollout.policies.q_network import QNetworkPolicy


def count_critics(policy: Policy) -> int:
    return len(policy.critics) if isinstance(policy, ActorCriticPolicy) else int(isinstance(policy, QNetworkPolicy))


def critic_values(policy: Policy, states: Array, goals: Array, critics: int) -> Array:
    """(critics, rows): what the first so many expect of the greedy action, by the weights that the policy acts with."""
    if isinstance(policy, ActorCriticPolicy):
        return policy.values(states, goals, critics)
    return np.asarray(policy.greedy(states, goals, compute_Q=True).q)[None]


class Roaming(Exploration):
    """Another exploration, and on top of it a uniform action with the chance that the episode's goal source gives."""

    def __init__(self, usual: Exploration) -> None:
        self.usual = usual

    def __getattr__(self, name: str) -> object:
        return getattr(object.__getattribute__(self, "usual"), name)

    def on_episode_start(self, policy: Policy, episode: Episode) -> None:
        self.usual.on_episode_start(policy, episode)

    def perturb(self, unit: Array, situation: Situation) -> Array:
        unit = self.usual.perturb(unit, situation)
        for row, rng in _roaming(situation):
            unit[row] = 2 * rng.random(unit.shape[1]) - 1
        return unit

    def choose(self, greedy: Array, choices: int, situation: Situation) -> Array:
        actions = self.usual.choose(greedy, choices, situation)
        for row, rng in _roaming(situation):
            actions[row] = rng.integers(choices)
        return actions


def _roaming(situation: Situation) -> list[tuple[int, np.random.Generator]]:
    return [
        (row, episode.rng)
        for row, episode in enumerate(situation.episodes)
        if ROAMING in episode.user_data and episode.rng.random() < episode.user_data[ROAMING]
    ]
