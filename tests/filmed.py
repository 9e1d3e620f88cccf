"""Tasks that are seen through a camera."""

import gymnasium
import numpy as np
from gymnasium import spaces
from tiny_runs import Walk


def picture_of(position, side=16):
    """A blurred spot, (side, side, 3)."""
    down, across = (np.exp(-np.square(np.linspace(-1, 1, side) - at) / 0.2) for at in position)
    return np.uint8(np.outer(down, across)[..., None] * [250, 120, 0])


class Filmed(gymnasium.ObservationWrapper):
    """`Walk`, whose observation is a picture. `more` adds a grey one, channels first, and a vector."""

    def __init__(self, side=16, more=False):
        super().__init__(Walk())
        self.side, self.more = side, more
        own = {"observation": spaces.Box(0, 255, (side, side, 3), np.uint8)}
        if more:
            own |= {"wrist": spaces.Box(0, 1, (1, 20, 40)), "reach": spaces.Box(0, 2, (1,))}
        self.observation_space = spaces.Dict({**self.env.observation_space, **own})

    def observation(self, observation):
        at = observation["achieved_goal"]
        own = {"observation": picture_of(at, self.side)}
        if self.more:
            own["wrist"] = np.float32(picture_of(at, 40)[None, ::2, :, 0] / 255)
            own["reach"] = np.float32([np.linalg.norm(at)])
        return observation | own


gymnasium.register("Filmed-v0", Filmed, max_episode_steps=10)
gymnasium.register("FilmedTwice-v0", Filmed, max_episode_steps=10, kwargs={"side": 36, "more": True})
