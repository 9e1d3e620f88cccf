"""Stable-Baselines3's side of benchmark.py, which runs this in the peer's own virtual environment."""

import json
import sys
import time

import gymnasium
import gymnasium_robotics
import numpy as np
import torch
from sb3_contrib import TQC
from stable_baselines3 import DDPG, HerReplayBuffer
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecNormalize

gymnasium.register_envs(gymnasium_robotics)
torch.set_num_threads(1)
HER = {"replay_buffer_class": HerReplayBuffer, "replay_buffer_kwargs": {"n_sampled_goal": 4}}


def throughput(hidden: list[int], steps: int) -> float:
    """Steps per second on FetchPush, at 0.5 updates per step on batches of 256."""
    model = DDPG(
        "MultiInputPolicy",
        make_vec_env("FetchPush-v4", 4, seed=0),
        policy_kwargs={"net_arch": hidden},
        batch_size=256,
        train_freq=50,
        gradient_steps=100,
        learning_starts=200,
        action_noise=NormalActionNoise(np.zeros(4), np.full(4, 0.2)),
        seed=0,
        **HER,
    )
    model.learn(400)
    began = time.perf_counter()
    model.learn(steps, reset_num_timesteps=False)
    return steps / (time.perf_counter() - began)


def reach(seed: int) -> int | None:
    """Train with the zoo's FetchReach settings (hyperparams/tqc.yml) until 90% of 100 episodes succeed."""
    env = VecNormalize(make_vec_env("FetchReach-v4", seed=seed), gamma=0.95)
    network = {"net_arch": [64, 64], "n_critics": 1}
    model = TQC(
        "MultiInputPolicy",
        env,
        gamma=0.95,
        learning_rate=1e-3,
        learning_starts=1000,
        policy_kwargs=network,
        seed=seed,
        **HER,
    )
    judge = gymnasium.make("FetchReach-v4")

    def successes(episodes: int) -> int:
        count = 0
        for _ in range(episodes):
            observation, _ = judge.reset()
            for _ in range(50):
                action, _ = model.predict(env.normalize_obs(observation), deterministic=True)
                observation, *_, info = judge.step(action)
            count += int(info["is_success"])
        return count

    judge.reset(seed=10_000 + seed)
    model.learn(1000)
    while model.num_timesteps < 20_000:
        model.learn(600, reset_num_timesteps=False)
        if successes(8) == 8 and successes(92) >= 82:  # the same rule as ours
            return model.num_timesteps
    return None


if __name__ == "__main__":
    print(json.dumps({"throughput": throughput, "reach": reach}[sys.argv[1]](*json.loads(sys.argv[2]))))
