"""Two tasks among walls: a puck to fetch, and a point with momentum that has to stop at its goal."""

import gymnasium
import numpy as np
from gymnasium import spaces
from magnet import Magnet

ANYWHERE, LEFT, RIGHT = ([-0.8, -0.8], [0.8, 0.8]), ([-0.8, -0.8], [-0.3, 0]), ([0.3, -0.8], [0.8, 0])


class WalledMagnet(Magnet):
    """A wall runs up the middle, to y = 0.5. `sides` are those of the hand, the pucks and their goals."""

    def __init__(self, sides=(LEFT, RIGHT, LEFT), pucks=1):
        super().__init__(pucks)
        self.sides = sides

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hand = self.place(self.sides[0])
        self.pucks, self.goal = (np.array([self.place(side) for _ in self.pucks]) for side in self.sides[1:])
        return self.observe(), {}

    def place(self, side):
        while self.in_wall(point := self.np_random.uniform(*side)):
            pass
        return point

    def in_wall(self, point):
        return abs(point[0]) < 0.1 and point[1] < 0.5

    def step(self, action):
        action = np.array(action)
        for axis in (0, 1):
            action[axis] *= not self.in_wall(self.hand + 0.1 * action[:2] * [1, axis])
        return super().step(action)


class Rink(gymnasium.Env):
    """Actions are forces. The goal is a place, to within 0.3, and a velocity of 0, to within 0.3."""

    MAZE = ("#########", "#...#...#", "#.#.#.#.#", "#.#...#.#", "#.#####.#", "#...#...#", "#########")

    def __init__(self, maze=MAZE):
        self.walls = np.array([[cell == "#" for cell in row] for row in maze])
        box = spaces.Box(-10, 10, (4,), np.float64)
        self.observation_space = spaces.Dict(observation=box, achieved_goal=box, desired_goal=box)
        self.action_space = spaces.Box(-1, 1, (2,), np.float32)

    def compute_reward(self, achieved, desired, info):
        offsets = np.reshape(achieved - desired, (*np.shape(achieved)[:-1], 2, 2))
        return (np.linalg.norm(offsets, axis=-1) < 0.3).all(-1) - 1.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        cells = self.np_random.choice(np.argwhere(~self.walls), 2, replace=False)
        self.place, self.target = cells + self.np_random.uniform(0.3, 0.7, (2, 2))
        self.velocity = np.zeros(2)
        return self.observe(), {}

    def step(self, action):
        self.velocity = 0.9 * self.velocity + 0.25 * action
        for axis in np.eye(2):
            if self.walls[tuple((self.place + 0.1 * self.velocity * axis).astype(int))]:
                self.velocity = self.velocity * (1 - axis)
            self.place = self.place + 0.1 * self.velocity * axis
        seen = self.observe()
        reward = float(self.compute_reward(seen["achieved_goal"], seen["desired_goal"], {}))
        return seen, reward, reward == 0, False, {"is_success": reward == 0}

    def observe(self):
        state = np.append(self.place, self.velocity)
        return {"observation": state, "achieved_goal": state.copy(), "desired_goal": np.append(self.target, [0, 0])}


gymnasium.register("WalledMagnet-v0", WalledMagnet, max_episode_steps=100)
gymnasium.register("Rink-v0", Rink, max_episode_steps=250)
