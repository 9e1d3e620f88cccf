"""Drives a goal environment from an export alone, with neither hrl_rollout nor TensorFlow.

    pip install onnxruntime scipy gymnasium-robotics
    python drive_export.py maze.json PointMaze_Large-v3

`docs/export.md` describes the files. This is also the pattern for a port to another language.
"""

import json
import sys
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import onnxruntime
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra


def open_model(path):
    return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])


def run(model, values):
    feed = {}
    for each in model.get_inputs():
        value = np.float32(reduce(getitem, each.name.split("."), values))
        feed[each.name] = value[None] if len(each.shape) > 2 else value.reshape(1, -1)  # a picture keeps its shape
    return [output[0] for output in model.run(None, feed)]


class Level:
    def __init__(self, entry, folder):
        self.entry, self.space = entry, entry["goal_space"]
        if "model" in entry:
            self.model = open_model(folder / entry["model"])

    def met(self, position, goal):
        for group in self.space["groups"]:
            here, there, tolerance = position[group["dims"]], goal[group["dims"]], group["tolerance"]
            gap = (there - here + np.pi) % (2 * np.pi) - np.pi if group["metric"] == "angle" else there - here
            if group["metric"] == "quaternion":
                if abs(here @ there) < np.cos(min(tolerance, np.pi) / 2) - 1e-6:
                    return False
            elif np.square(gap).sum() > tolerance**2:
                return False
        return True

    def begin(self, goal):
        self.goal, self.decisions, self.given = goal, 0, None

    def arrived(self, state):
        return self.entry["ends_on_arrival"] and self.met(state[self.space["dims"]], self.goal)

    def decide(self, observation, state, child):
        outputs = run(self.model, observation | {"subgoal": self.goal})
        self.memory = outputs.pop() if self.model.get_outputs()[-1].name == "next_memory" else ()
        return outputs[0] if child else outputs


class Landmarks(Level):
    def __init__(self, entry, folder):
        super().__init__(entry, folder)
        self.graph = entry["landmarks"]
        self.nodes = np.reshape(self.graph["nodes"], (-1, len(self.space["dims"])))
        sources, targets, costs = np.reshape(self.graph["edges"], (-1, 3)).T
        self.costs = csr_array((costs, (sources.astype(int), targets.astype(int))), shape=(len(self.nodes),) * 2)

    def decide(self, observation, state, child):
        position, given, self.given = state[self.space["dims"]], self.given, None
        if self.graph["stays_at_goal"] and self.met(position, self.goal):
            return self.goal
        subgoal = self.goal
        if len(self.nodes):
            subgoal = self.around_obstacles(position, np.float32(self.next_landmark(position, given, child)))
        beyond = subgoal = np.float32(subgoal)
        for _ in range(12):  # a subgoal that is met already would not move the child
            if not child.met(position, beyond):
                return beyond
            beyond = 2 * beyond - position
        return subgoal

    def begin(self, goal):
        super().begin(goal)
        self.stood, self.longest, self.stalls = None, 0, 0

    def around_obstacles(self, position, subgoal):
        stood, self.stood = self.stood, position
        if stood is None:
            return subgoal
        self.longest = max(self.longest, moved := np.linalg.norm(position - stood))
        if moved > min(self.graph["stalled_within"], self.longest / 2):
            return subgoal
        self.stalls += 1
        side = np.cos(2.4 * self.stalls * np.sqrt(1 + np.arange(len(position))))
        return subgoal + np.linalg.norm(subgoal - position) * side / np.linalg.norm(side)

    def next_landmark(self, position, given, child):
        here, there = (np.linalg.norm(self.nodes - point, axis=1).argmin() for point in (position, self.goal))
        if given is not None and child.met(position, np.float32(self.nodes[given])):
            here = given
        hops = dijkstra(self.costs.T, indices=there, return_predecessors=True)[1]
        route = [here]
        while hops[route[-1]] >= 0 and [route[-1], hops[route[-1]]] not in self.graph["jumps"]:
            route.append(hops[route[-1]])
        for node in route[1:-1]:
            place = self.nodes[node]
            if np.linalg.norm(place - position) > self.graph["lookahead"] and not child.met(position, place):
                self.given = node
                return place
        return self.goal if hops[route[-1]] < 0 else self.nodes[route[-1]]  # or else to where a jump starts


class ExportedAgent:
    def __init__(self, path):
        self.description = json.loads(Path(path).read_text())
        entries = self.description["levels"]
        self.levels = [(Level if "model" in entry else Landmarks)(entry, Path(path).parent) for entry in entries]
        state = self.description["state"]
        self.state_model = open_model(Path(path).parent / state) if isinstance(state, str) else None
        self.reset()

    def reset(self):
        lowest = self.levels[-1]
        widths = {each.name: each.shape[-1] for each in lowest.model.get_inputs()}
        self.steps, lowest.memory = 0, np.zeros(widths.get("memory", 0))

    def act(self, observation):
        if self.steps % self.description["action_repeat"] == 0:
            self.action = self.decide(observation)
        self.steps += 1
        return self.action

    def state(self, observation):
        if self.state_model:
            return run(self.state_model, observation)[0]
        return np.concatenate([np.ravel(observation[key]) for key in self.description["state"]], dtype=np.float32)

    def decide(self, observation):
        levels, deciding = self.levels, 0
        observation = observation | {"memory": levels[-1].memory}  # only a run with env.history takes it
        state = self.state(observation) if len(levels) > 1 else None
        if self.steps == 0:
            levels[0].begin(None)
        else:
            deciding = self.end_attempts(state)
        levels[0].goal = np.float32(observation["desired_goal"]).ravel()
        for parent, child in zip(levels[deciding:], levels[deciding + 1 :], strict=False):
            child.begin(parent.decide(observation, state, child))
        return nested(self.description["action_parts"], levels[-1].decide(observation, state, None))

    def end_attempts(self, state):
        """From the bottom up. Returns the lowest level whose attempt goes on."""
        for number in range(len(self.levels) - 1, 0, -1):
            level = self.levels[number]
            level.decisions += 1
            arrived = any(each.arrived(state) for each in self.levels[1 : number + 1])
            if not arrived and level.decisions < level.entry["horizon"]:
                return number
        return 0


def nested(paths, outputs):
    """The action whose parts these are. A number in a path is an index of a tuple, and text a key of a dict."""
    if not paths[0]:
        return outputs[0]
    action = {}
    for key in dict.fromkeys(path[0] for path in paths):
        own = [at for at, path in enumerate(paths) if path[0] == key]
        action[key] = nested([paths[at][1:] for at in own], [outputs[at] for at in own])
    return tuple(action.values()) if 0 in action else action


def success_rate(agent, env, episodes):
    successes = 0
    for seed in range(episodes):
        observation, _ = env.reset(seed=seed)
        agent.reset()
        ended = False
        while not ended:
            observation, _, terminated, truncated, info = env.step(agent.act(observation))
            success = bool(info.get("success", info.get("is_success")))
            ended = terminated or truncated or (success and agent.levels[0].entry["ends_on_arrival"])
        successes += success
    return successes / episodes


if __name__ == "__main__":
    import gymnasium
    import gymnasium_robotics

    gymnasium.register_envs(gymnasium_robotics)
    print(f"Success {success_rate(ExportedAgent(sys.argv[1]), gymnasium.make(sys.argv[2]), 100):.0%}")
