"""A reward that reads `info` is computed in batches, and is the same as row by row."""

import numpy as np
import pytest

from hrl_rollout.envs.contract.reward import TaskReward

ROWS = 300


def miss(achieved, goal, tolerance=0.5):
    return -1.0 * (np.linalg.norm(achieved - goal, axis=-1) > tolerance)


def behind_a_rare_branch(achieved, goal, info):
    """No trial reaches the branch, which reads another key and is wrong on columns."""
    return miss(achieved, goal) - (np.sum(info["torque"] ** 2) if 0.3 < info["force"] < 0.4 else 0)


QUICK = {
    "arithmetic": lambda a, g, info: miss(a, g) - 2 * info["force"],
    "an if on a flag": lambda a, g, info: miss(a, g) - (5 if info["hit"] else 0),
    "an if on a number": lambda a, g, info: miss(a, g, 1 if info["force"] > 0.5 else 0.5) - max(info["force"] - 0.2, 0),
    "a cast of a flag": lambda a, g, info: miss(a, g) - float(info.get("hit", 0)),
    "a sum over a flag": lambda a, g, info: miss(a, g) - np.sum(np.asarray(info["hit"])),
    "a vector": lambda a, g, info: miss(a, g) - np.square(info["torque"]).sum(-1),
}
SLOW = {
    "a cast of a number": lambda a, g, info: miss(a, g) - float(info["force"]),
    "an index": lambda a, g, info: miss(a, g) - info["torque"][0],
    "a mean that moves the tolerance": lambda a, g, info: miss(a, g, 0.5 + np.mean(info["force"])),
    "one pair at a time": lambda a, g, info: (-1 if np.linalg.norm(a - g) > 0.5 else 0) - info["force"],
    "a rare branch": behind_a_rare_branch,
}


@pytest.mark.parametrize("name", QUICK | SLOW)
def test_each_row_gets_what_a_call_of_its_own_would_give(name):
    rng, compute, calls = np.random.default_rng(0), (QUICK | SLOW)[name], []
    infos = [{"hit": rng.random() < 0.3, "force": rng.random(), "torque": rng.random(2)} for _ in range(ROWS)]
    calm = {"hit": False, "force": 0.0, "torque": np.zeros(2)}
    reward = TaskReward(lambda *given: calls.append(1) or compute(*given), rng.uniform(-1, 1, (32, 2)), calm)
    reward.calibrate([calm])
    achieved, goals = rng.uniform(-1, 1, (2, ROWS, 2))
    calls.clear()
    rewards = reward(achieved, goals, np.array([reward.encode(info) for info in infos]))
    assert rewards.tolist() == np.float32([compute(*row) for row in zip(achieved, goals, infos, strict=True)]).tolist()
    assert name in SLOW or len(calls) < 25
