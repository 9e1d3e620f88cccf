"""The side of SBX, Stable-Baselines3's port to JAX, which benchmark.py runs in the peer's own virtual environment.

Each line of input is a request, [name, *arguments] in JSON. Its answer is a line of output.
"""

import contextlib
import io
import json
import sys
import time
from functools import cache
from pathlib import Path

import gymnasium
import jax
import torch
from sbx import SAC
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

with contextlib.redirect_stderr(io.StringIO()):  # a notice about other environments
    import gymnasium_robotics

gymnasium.register_envs(gymnasium_robotics)
jax.config.update("jax_compilation_cache_dir", str(Path(sys.prefix, "jax-cache")))  # as we keep what XLA compiles
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
torch.set_num_threads(1)
HER = {"replay_buffer_class": HerReplayBuffer, "replay_buffer_kwargs": {"n_sampled_goal": 4}}


@cache
def pusher(*hidden: int) -> SAC:
    """SBX is fastest with many updates in one compiled call: here 100, after each 200 steps of four simulators."""
    settings = {"batch_size": 256, "train_freq": 50, "gradient_steps": 100, "learning_starts": 200, "seed": 0}
    env = make_vec_env("FetchPush-v4", 4, seed=0)
    model = SAC("MultiInputPolicy", env, policy_kwargs={"net_arch": list(hidden)}, **settings, **HER)
    return model.learn(400)  # compiles


def throughput(hidden: list[int], steps: int) -> float:
    """Steps per CPU-second on FetchPush, at 0.5 updates per step on batches of 256."""
    model = pusher(*hidden)
    began = time.process_time()
    model.learn(steps, reset_num_timesteps=False)
    return steps / (time.process_time() - began)


def reach(seed: int) -> int | None:
    """The steps until 90% of 100 episodes on FetchReach succeed."""
    env = VecNormalize(make_vec_env("FetchReach-v4", 4, seed=seed), norm_reward=False)
    settings = {"gamma": 0.9, "tau": 0.05, "learning_rate": 3e-3, "ent_coef": "auto_0.1", "seed": seed}
    settings |= {"train_freq": 50, "gradient_steps": 200, "learning_starts": 199}
    model = SAC("MultiInputPolicy", env, policy_kwargs={"net_arch": [64, 64]}, **settings, **HER)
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
    while model.num_timesteps < 10_000:
        model.learn(200, reset_num_timesteps=False)
        if all(successes(1) for _ in range(8)) and successes(92) >= 82:  # the same rule as ours
            return model.num_timesteps
    return None


if __name__ == "__main__":
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps({"throughput": throughput, "reach": reach}[name](*arguments)), flush=True)
