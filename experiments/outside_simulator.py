"""A simulator that owns its loop trains FetchReach through a policy server in another process.

    python experiments/outside_simulator.py --mode local --seed 0

The server is told only the spaces. The last line is JSON, with the success rate on fresh episodes.
"""

import argparse
import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gymnasium
import gymnasium_robotics
import numpy as np

from hrl_rollout import PolicyClient

SPACES = {
    "observation_size": 10,
    "actions": {"low": [-1] * 4, "high": [1] * 4},
    "goal": {"low": [1.15, 0.55, 0.35], "high": [1.55, 0.95, 0.75], "tolerance": 0.05},
    "episode_steps": 50,
}


@contextmanager
def policy_server(out: Path, steps: int, seed: int) -> Iterator[str]:
    """Yields the server's URL."""
    settings = ["env.id=null", f"env.spaces={json.dumps(SPACES)}", f"total_steps={steps}", f"seed={seed}"]
    command = [sys.executable, "-m", "hrl_rollout", "serve", "fetch-reach", *settings, "--out", str(out), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            announcement = server.stdout.readline()  # "Serving at URL ..."
            if not announcement:
                sys.exit("The server did not start.")
            yield announcement.split()[2]
        finally:
            server.send_signal(signal.SIGINT)
            print(server.communicate()[0], end="")


def play(client: PolicyClient, env: gymnasium.Env, seed: int, training: bool) -> bool:
    """One episode. Returns whether it ended at the goal."""
    observation, _ = env.reset(seed=seed)
    episode = client.start_episode(training_enabled=training)
    terminated = truncated = False
    while not (terminated or truncated):
        observation, reward, terminated, truncated, info = env.step(client.get_action(episode, observation))
        if training:
            client.log_returns(episode, reward, info)
    client.end_episode(episode, observation, terminated)
    return bool(info["is_success"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--mode", choices=["remote", "local"], default="remote", help="where inference runs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=3000, help="simulator steps to train for")
    parser.add_argument("--episodes", type=int, default=100, help="fresh episodes to score")
    parser.add_argument("--out", type=Path, help="keep the run in this folder")
    args = parser.parse_args()

    gymnasium.register_envs(gymnasium_robotics)
    training_seeds, test_seeds = np.random.default_rng(args.seed).spawn(2)
    with (
        gymnasium.make("FetchReach-v4") as env,
        tempfile.TemporaryDirectory() as scratch,
        policy_server(args.out or Path(scratch, "run"), args.steps, args.seed) as url,
        PolicyClient(url, inference_mode=args.mode) as client,
    ):
        while client.status()["training"]:
            play(client, env, int(training_seeds.integers(2**31)), training=True)
        client.update_policy_weights()
        scores = [
            play(client, env, int(seed), training=False) for seed in test_seeds.integers(2**31, size=args.episodes)
        ]
    print(json.dumps({"mode": args.mode, "seed": args.seed, "success_rate": np.mean(scores), "episodes": len(scores)}))


if __name__ == "__main__":
    main()
