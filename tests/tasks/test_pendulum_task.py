"""The pendulum's dynamics and goals."""

import numpy as np
from gymnasium.envs.classic_control.pendulum import PendulumEnv

from hrl_rollout.tasks.pendulum import PendulumGoalEnv


def test_the_dynamics_are_gymnasiums() -> None:
    env, reference = PendulumGoalEnv(), PendulumEnv()
    reference.dt, reference.max_speed = 0.02, 15
    observation, _ = env.reset(seed=0)
    reference.state = observation["achieved_goal"].copy()
    for _ in range(600):
        torque = 3 * np.sign(observation["observation"][2:])  # over the limit, and enough to reach top speed
        observation = env.step(torque)[0]
        np.testing.assert_allclose(observation["observation"], reference.step(torque)[0], atol=1e-5)
        assert observation in env.observation_space
    assert abs(observation["observation"][2]) > 13


def test_it_starts_hanging_and_goals_are_near_upright() -> None:
    env = PendulumGoalEnv()
    observations = [env.reset(seed=seed)[0] for seed in range(200)]
    assert min(abs(observation["achieved_goal"][0]) for observation in observations) >= np.pi - 0.05
    extent = np.abs([observation["desired_goal"] for observation in observations]).max(axis=0)
    np.testing.assert_allclose(extent, [np.radians(16), 0.6], rtol=0.03)
    assert PendulumGoalEnv(fixed_goal=True).reset(seed=0)[0]["desired_goal"].tolist() == [0, 0]


def test_the_tolerance_wraps_round_the_circle() -> None:
    achieved = [[-3.1, 0.0], [3.1, 0.59], [3.1, 0.61], [3.1 - np.radians(9.6), 0.0]]
    assert PendulumGoalEnv().compute_reward(achieved, [3.1, 0.0]).tolist() == [0, 0, -1, -1]


def test_pumping_energy_reaches_the_top_but_constant_torque_does_not() -> None:
    def arrives(pump: bool) -> bool:
        env = PendulumGoalEnv(fixed_goal=True)
        observation, _ = env.reset(seed=0)
        for _ in range(1000):
            cos, _, speed = observation["observation"]
            missing_energy = 15 * (1 - cos) - speed**2 / 2
            observation, _, terminated, _, _ = env.step([missing_energy * np.sign(speed) if pump else 2.0])
            if terminated:
                return True
        return False

    assert arrives(pump=True)
    assert not arrives(pump=False)


def test_the_picture_shows_the_rod_down_and_the_goal_up() -> None:
    env = PendulumGoalEnv(fixed_goal=True, render_mode="rgb_array")
    env.reset(seed=0)
    image = env.render()
    assert image[160, 128].argmax() == 0  # red
    assert image[96, 128].argmax() == 1  # green
