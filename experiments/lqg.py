"""A linear feedback policy on a natively vectorised linear-quadratic-Gaussian task.

    python experiments/lqg.py

The sampled cost of the optimal policy is compared with the Riccati solution.
"""

import argparse

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from scipy.linalg import solve_discrete_are

from hrl_rollout import Decision, Policy, RolloutWorker, Situation

# A mass on a line: x' = Ax + Bu + noise, at a cost of xᵀQx + uᵀRu per step.
A, B = np.array([[1, 0.1], [0, 1]]), np.array([[0.005], [0.1]])
Q, R = np.eye(2), np.array([[0.1]])
NOISE, HORIZON = 0.1, 50
P = solve_discrete_are(A, B, Q, R)
OPTIMAL_GAIN = np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A)
# The start is standard normal, and the last state costs xᵀPx, which makes one gain optimal at every step.
RICCATI_COST = np.trace(P) * (1 + HORIZON * NOISE**2)


class Lqg(VectorEnv):
    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, num_envs: int) -> None:
        self.num_envs = num_envs
        self.single_observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)
        self.single_action_space = spaces.Box(-100, 100, (1,))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        self.x, self.t = self.np_random.standard_normal((self.num_envs, 2)), 0
        return self.x, {}

    def step(self, u: np.ndarray) -> tuple:
        no = np.zeros(self.num_envs, bool)
        if self.t == HORIZON:
            return self.reset()[0], np.zeros(self.num_envs), no, no, {}
        cost = quadratic(self.x, Q) + quadratic(u, R)
        self.x = self.x @ A.T + u @ B.T + NOISE * self.np_random.standard_normal(self.x.shape)
        self.t += 1
        last = self.t == HORIZON
        return self.x, -cost - last * quadratic(self.x, P), no | last, no, {}


def quadratic(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return (rows @ matrix * rows).sum(1)


class LinearFeedback(Policy):
    class Options(Policy.Options):
        gain: list[list[float]]

    def act(self, situation: Situation) -> Decision:
        return Decision(-situation.state @ np.transpose(self.options.gain))


def sampled_cost(gain: np.ndarray, episodes: int, seed: int = 0) -> tuple[float, float]:
    """The mean cost of an episode, and its standard error."""
    worker = RolloutWorker(
        lambda context: Lqg(context.num_envs),
        LinearFeedback(gain=gain.tolist()),
        rollout_batch_size=episodes,
        rollout_fragment_length=HORIZON,
        seed=seed,
    )
    costs = -worker.sample()["rewards"].reshape(episodes, HORIZON).sum(1)
    return costs.mean(), costs.std(ddof=1) / np.sqrt(episodes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=2000)
    episodes = parser.parse_args().episodes
    print(f"Riccati solution       {RICCATI_COST:.2f}")
    for scale in (1, 0.5, 2):
        for seed in range(3 if scale == 1 else 1):
            mean, error = sampled_cost(scale * OPTIMAL_GAIN, episodes, seed)
            print(f"gain × {scale:<3}, seed {seed}     {mean:.2f} ± {error:.2f}")
