"""The side of SBX, Stable-Baselines3's port to JAX, which the benchmarks run in the peer's own virtual environment.

With `launch TASK SETTINGS SEED`, it trains to 90%, and prints [steps, the latest test's success] as it goes. Without
arguments, each line of input is a request to `throughput`, in JSON. Its answer is a line of output.
"""

import contextlib
import io
import json
import sys
import time
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import gymnasium
import jax
import numpy as np
import torch
from sbx import SAC, TQC
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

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


class Recipe(NamedTuple):
    kind: type
    settings: dict
    hidden: list[int]
    test_every: int
    """Simulator steps."""
    simulators: int = 1
    repeat: int = 1
    normalise: bool = True


def recipe(task: str, name: str) -> Recipe:
    """`zoo` is hyperparams/tqc.yml of the RL Baselines3 Zoo, where SBX's TQC has two critics whatever that asks.

    `small` suits a CPU: small networks, many updates to a compiled call, and repeated actions as `auto` has them.
    """
    if name == "zoo":
        common = {"gamma": 0.95, "learning_rate": 1e-3}
        if task == "FetchReach-v4":
            return Recipe(TQC, common | {"batch_size": 256, "learning_starts": 1000}, [64, 64], 1000)
        batch = {"FetchPush-v4": 2048, "FetchPickAndPlace-v4": 1024}[task]
        return Recipe(TQC, common | {"batch_size": batch, "tau": 0.05}, [512] * 3, 1000, normalise=False)
    common = {"tau": 0.05, "ent_coef": "auto_0.1", "train_freq": 50}
    if task == "FetchReach-v4":
        own = {"gamma": 0.9, "learning_rate": 3e-3, "gradient_steps": 200, "learning_starts": 199}
        return Recipe(SAC, common | own, [64, 64], 200, simulators=4)
    common |= {"learning_rate": 1e-3, "batch_size": 256, "policy_delay": 2}
    if task.startswith("Fetch"):
        own = {"gamma": 0.92, "gradient_steps": 200, "learning_starts": 399}
        return Recipe(TQC, common | own, [128] * 3, 10_400, simulators=8, repeat=2)
    own = {"gamma": 0.98, "gradient_steps": 100, "learning_starts": 799}
    return Recipe(SAC, common | own, [64] * 3, 20_000, simulators=4, repeat=5)


class Repeated(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env, repeat: int) -> None:
        super().__init__(env)
        self._repeat = repeat

    def step(self, action):
        for _ in range(self._repeat):
            outcome = self.env.step(action)
            if any(outcome[2:4]):
                break
        return outcome


def simulators(task: str, count: int, repeat: int, seed: int) -> VecEnv:
    """A maze's episode ends on arrival, as ours does."""
    own = {} if task.startswith("Fetch") else {"continuing_task": False}
    wrapper = partial(Repeated, repeat=repeat)
    make = partial(gymnasium.make, task, disable_env_checker=True, **own)
    return make_vec_env(make, count, seed, wrapper_class=wrapper)


def successes(model: SAC | TQC, judges: VecEnv, episodes: int) -> int:
    """In rounds of one episode in each simulator."""
    normalise, count = getattr(model.get_env(), "normalize_obs", lambda seen: seen), 0
    for _ in range(episodes // judges.num_envs):
        seen, running = judges.reset(), np.ones(judges.num_envs, bool)
        while running.any():
            seen, _, ended, infos = judges.step(model.predict(normalise(seen), deterministic=True)[0])
            last = [infos[slot] for slot in np.flatnonzero(ended & running)]
            count += sum(int(info.get("is_success", info.get("success"))) for info in last)
            running &= ~ended
    return count


def launch(task: str, name: str, seed: int) -> None:
    """As in our runs, a test of 16 episodes that reaches 90% is made up to 100."""
    own = recipe(task, name)
    env, judges = simulators(task, own.simulators, own.repeat, seed), simulators(task, 4, own.repeat, 10_000 + seed)
    env = VecNormalize(env, norm_reward=False) if own.normalise else env
    model = own.kind("MultiInputPolicy", env, policy_kwargs={"net_arch": own.hidden}, seed=seed, **own.settings, **HER)
    success, tests = 0.0, 0
    while success < 0.9:
        model.learn(50 * own.simulators, reset_num_timesteps=False)
        if (steps := model.num_timesteps * own.repeat) // own.test_every > tests:
            tests, first = tests + 1, successes(model, judges, 16)
            success = (first + successes(model, judges, 84)) / 100 if first >= 0.9 * 16 else first / 16
        print(json.dumps([steps, success]), flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["launch"]:
        launch(sys.argv[2], sys.argv[3], int(sys.argv[4]))
    else:
        for line in sys.stdin:
            print(json.dumps(throughput(*json.loads(line))), flush=True)
