"""Scores a run as its user would, in a plain Gymnasium loop: python -m exam.scoring RUN"""

import json
import sys
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import hrl_rollout
from exam.results import EPISODES, Score
from hrl_rollout.rollout.agent import Agent
from hrl_rollout.runs.checkpoints import Checkpoints
from hrl_rollout.runs.loading import open_run

SCORES_FILE = "scores.json"


def episode(agent: Agent, env: gymnasium.Env[Any, Any], seed: int, hidden: tuple[str, ...]) -> tuple[bool, float, int]:
    """Success, cost and length. Mazes tell of an arrival in `success`; `is_success` counts at the last step alone."""
    observation, info = env.reset(seed=seed)
    agent.reset(seed=seed, goal=info.get("goal"))
    cost, steps, ended = 0.0, 0, False
    while not ended:
        seen = {key: value for key, value in observation.items() if key not in hidden} if hidden else observation
        observation, _, terminated, truncated, info = env.step(agent.act(seen))
        cost, steps = cost + info.get("cost", 0.0), steps + 1
        ended = terminated or truncated or info.get("success", False)
    return bool(info["success"] if "success" in info else info["is_success"]), cost, steps


def scores(run: Path) -> dict[str, Score]:
    """Of the best checkpoint and the last, on the same episodes."""
    config = open_run(run).config
    as_written = {"goal": "auto" if config.env.goal == "auto" else None, "reward": "own"}  # with no goal view of ours
    env, first = config.env.model_copy(update=as_written).make(), 1_000_000 + EPISODES * config.seed

    def score(last: bool) -> Score:
        agent = hrl_rollout.load(run, last=last)
        episodes = [episode(agent, env, first + number, config.env.privileged) for number in range(EPISODES)]
        success, cost, steps = np.mean(episodes, axis=0).round(4).tolist()
        return Score(success=success, cost=cost, episode_steps=steps)

    with env:
        best = score(last=False)
        return {"best": best, "last": best if _best_is_last(Checkpoints(run)) else score(last=True)}


def _best_is_last(checkpoints: Checkpoints) -> bool:
    try:
        np.testing.assert_equal(checkpoints.best()["policies"], checkpoints.last()["policies"])
    except AssertionError:
        return False
    return True


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / SCORES_FILE).write_text(json.dumps({name: each.model_dump() for name, each in scores(folder).items()}))
