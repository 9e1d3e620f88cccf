"""The environment of the stored run with many agents, whose config names this module."""

import gymnasium
from pettingzoo import ParallelEnv


class TwoPoles(ParallelEnv):
    """Two CartPoles that share nothing, and so may end at different times."""

    metadata = {}
    possible_agents = ["left", "right"]

    def __init__(self, steps=12):
        self.poles = {agent: gymnasium.make("CartPole-v1", max_episode_steps=steps) for agent in self.possible_agents}

    def observation_space(self, agent):
        return self.poles[agent].observation_space

    def action_space(self, agent):
        return self.poles[agent].action_space

    def reset(self, seed=None, options=None):
        self.agents = list(self.poles)
        return _by_field({agent: pole.reset(seed=seed + n) for n, (agent, pole) in enumerate(self.poles.items())})

    def step(self, actions):
        results = {agent: self.poles[agent].step(action) for agent, action in actions.items()}
        self.agents = [agent for agent, result in results.items() if not any(result[2:4])]
        return _by_field(results)


def _by_field(results):
    return tuple(dict(zip(results, field, strict=True)) for field in zip(*results.values(), strict=True))
