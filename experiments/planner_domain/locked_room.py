"""A planner on a domain of your own: fetch a key, then reach a goal behind a locked door.

python experiments/planner_domain/locked_room.py
"""

from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

import hrl_rollout

ROOMS = ("west", "hall", "east")  # unit squares along x; the door between hall and east is locked
TOLERANCE = 0.1
STEP = 0.1


class LockedRoomEnv(gymnasium.Env):
    """A point that starts in the hall. It observes its xy, the key's xy, and whether it has the key."""

    def __init__(self):
        place = Box(np.zeros(2, np.float32), np.array([3, 1], np.float32))
        self.observation_space = Dict(observation=Box(0, 3, (5,)), achieved_goal=place, desired_goal=place)
        self.action_space = Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        rooms = [[1, 0], [self.np_random.integers(2), 0], [2, 0]]
        self.position, self.key, self.goal = self.np_random.uniform(0.2, 0.8, (3, 2)) + rooms
        self.has_key = False
        return self._observe(), {}

    def step(self, action):
        limit = [3 if self.has_key else 1.99, 1]
        self.position = np.clip(self.position + STEP * np.clip(action, -1, 1), 0, limit)
        self.has_key |= bool(np.linalg.norm(self.position - self.key) < 1.5 * TOLERANCE)
        reward = float(self.compute_reward(self.position, self.goal, {}))
        return self._observe(), reward, reward == 0, False, {"is_success": reward == 0}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return (np.linalg.norm(achieved_goal - desired_goal, axis=-1) < TOLERANCE) - 1.0

    def compute_terminated(self, achieved_goal, desired_goal, info):
        return self.compute_reward(achieved_goal, desired_goal, info) == 0

    def _observe(self):
        parts = np.array([*self.position, *self.key, self.has_key]), self.position, self.goal
        names = "observation", "achieved_goal", "desired_goal"
        return {name: part.astype(np.float32) for name, part in zip(names, parts, strict=True)}


def make_env():
    return gymnasium.wrappers.TimeLimit(LockedRoomEnv(), 100)


def room_of(point):
    return ROOMS[min(int(point[0]), 2)]


class LockedRoomDomain(hrl_rollout.Domain):
    pddl = Path(__file__).with_name("locked_room.pddl")

    def objects(self):
        return dict.fromkeys(ROOMS, "room")

    def facts(self, state, goal):
        position, key, has_key = state[:2], state[2:4], state[4] > 0.5
        yield from [("open", "west", "hall"), ("open", "hall", "west"), ("open", "east", "hall")]
        yield "locked", "hall", "east"
        yield "in", room_of(position)
        yield "goal-in", room_of(goal)
        yield ("has-key",) if has_key else ("key-in", room_of(key))
        if np.linalg.norm(position - goal) < TOLERANCE:
            yield ("arrived",)

    def wanted(self, goal):
        return [("arrived",)]

    def subgoal(self, action, state, goal):
        match action:
            case ("walk" | "unlock", _, room):
                return np.array([ROOMS.index(room) + 0.5, 0.5])
            case ("take-key", _):
                return state[2:4]
            case _:
                return goal


class Beeline(hrl_rollout.Policy):
    """Walks straight at its goal, and knows nothing of keys."""

    def act(self, situation):
        return hrl_rollout.Decision(((situation.goal - situation.achieved) / STEP).clip(-1, 1))


def success_rate(policy):
    worker = hrl_rollout.RolloutWorker(make_env, policy, rollout_batch_size=20, exploit=True)
    worker.generate_rollouts()
    worker.close()
    return worker.logs("test")["test/success_rate"]


if __name__ == "__main__":
    planner = hrl_rollout.PlannerPolicy(Beeline(horizon=20), domain="__main__:LockedRoomDomain")
    print(f"Beeline alone: {success_rate(Beeline()):.0%}")
    print(f"Under the planner: {success_rate(planner):.0%}")
