"""DQN and a small user-written PPO, trained side by side on four CartPoles.

    python experiments/cartpole_team.py [--seed N] [--steps N]

Prints each policy's mean return over 100 fresh episodes without exploration.
"""

import argparse

import gymnasium
import numpy as np
from pettingzoo import ParallelEnv
from scipy.signal import lfilter
from scipy.special import expit, log_expit

from hrl_rollout import Batch, Decision, Learner, Policy, RolloutWorker, Situation, Trainer, load_config

GAMMA, CLIP, EPOCHS, STEP_SIZE = 0.99, 0.2, 10, 1.0
SCALE = np.array([1, 1, 0.1, 1], np.float32)  # the usual size of each observation
MAPPING = {"cart0": "dqn", "cart1": "dqn", "cart2": "ppo", "cart3": "ppo"}


class CartPoles(ParallelEnv):
    """Independent poles, so the agents end at different times."""

    metadata = {"name": "cartpoles"}

    def __init__(self) -> None:
        self.poles = {agent: gymnasium.make("CartPole-v1", max_episode_steps=200) for agent in MAPPING}
        self.possible_agents = list(self.poles)

    def observation_space(self, agent: str) -> gymnasium.Space:
        return self.poles[agent].observation_space

    def action_space(self, agent: str) -> gymnasium.Space:
        return self.poles[agent].action_space

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple:
        self.agents = list(self.poles)
        seeds = np.random.default_rng(seed).integers(2**31, size=len(self.agents)).tolist()
        return by_field({agent: self.poles[agent].reset(seed=seeds.pop()) for agent in self.agents})

    def step(self, actions: dict) -> tuple:
        results = {agent: self.poles[agent].step(action) for agent, action in actions.items()}
        self.agents = [agent for agent, (_, _, fell, timed_out, _) in results.items() if not (fell or timed_out)]
        return by_field(results)


def by_field(results: dict[str, tuple]) -> tuple[dict, ...]:
    return tuple(dict(zip(results, field, strict=True)) for field in zip(*results.values(), strict=True))


class Logistic(Policy):
    """Pushes right with a probability that is logistic in the observation."""

    def setup(self, rng: np.random.Generator) -> None:
        self.weights = np.zeros(self.task.observation_size)

    def act(self, situation: Situation) -> Decision:
        logits = situation.state / SCALE @ self.weights
        actions = (logits > 0).astype(int)
        for row in situation.exploring:
            actions[row] = situation.episodes[row].rng.random() < expit(logits[row])
        return Decision(actions, extras={"action_logp": log_expit((2 * actions - 1) * logits)})

    def get_state(self) -> dict:
        return {"weights": self.weights}

    def set_state(self, state: dict) -> None:
        self.weights = state["weights"]


class Ppo(Learner):
    """Gradient ascent on the clipped objective (Schulman et al., arXiv:1707.06347)."""

    uses_replay = False

    def observe(self, batch: Batch, rng: np.random.Generator) -> dict:
        x, sign = batch["obs"] / SCALE, 2 * batch["actions"] - 1
        episodes = np.split(batch["rewards"], np.flatnonzero(batch["t"] == 0)[1:])
        returns = np.concatenate([lfilter([1], [1, -GAMMA], rewards[::-1])[::-1] for rewards in episodes])
        # The baseline is a least-squares fit to the squared state and the time.
        basis = np.column_stack([np.ones(len(x)), x**2, np.vander(batch["t"] / 100, 4)[:, :3]])
        advantage = returns - basis @ np.linalg.lstsq(basis, returns)[0]
        advantage /= advantage.std() + 1e-8

        for _ in range(EPOCHS):
            margin = sign * (x @ self.policy.weights)
            ratio = np.exp(log_expit(margin) - batch["action_logp"])
            objective = np.minimum(ratio * advantage, ratio.clip(1 - CLIP, 1 + CLIP) * advantage)
            unclipped = objective == ratio * advantage
            gradient = (unclipped * objective * expit(-margin) * sign) @ x / len(x)
            self.policy.weights = self.policy.weights + STEP_SIZE * gradient
        return {"pi_loss": -objective.mean(), "min_ratio": ratio.min(), "max_ratio": ratio.max()}


CONFIG = {
    "env": {"factory": "cartpole_team:CartPoles"},
    "steps_per_iteration": 2000,
    "evaluation": {"episodes": 0},
    "multiagent": {
        "policy_mapping_fn": MAPPING,
        "policies": {
            "dqn": {
                "policy": "q-network",
                "random_eps": 0.1,
                "learner": {"updates_per_step": 1, "batch_size": 128, "learning_rate": 5e-4, "tau": 0.01},
                "replay": {"relabel": {"real": 1}},
            },
            "ppo": {"policy": "cartpole_team:Logistic", "learner": {"name": "cartpole_team:Ppo"}},
        },
    },
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=20_000)
    arguments = parser.parse_args()

    with Trainer(load_config(CONFIG, {"seed": arguments.seed, "total_steps": arguments.steps})) as trainer:
        while not trainer.done:
            result = trainer.train()
            print(result["timesteps_total"], {name: round(r) for name, r in result["policy_reward_mean"].items()})
    judge = RolloutWorker(
        CartPoles,
        trainer.policies,
        policy_mapping_fn=lambda agent: MAPPING[agent],
        rollout_batch_size=25,
        exploit=True,
        seed=10_000,
    )
    judge.generate_rollouts(50)  # each policy plays two carts
    print({name: judge.logs("test")[f"test/return/{name}"] for name in trainer.policies})
