"""`auto` gives a history to the tasks that need one, and does not take lag for a wall."""

from collections import deque

import gymnasium
import numpy as np
import pytest
from toys import Plane

from hrl_rollout import load_config
from hrl_rollout.auto.rules import choose
from hrl_rollout.auto.survey import survey


class Puck(Plane):
    """Commands come `lag` steps late. It keeps a share of its velocity, which it does not observe."""

    def __init__(self, lag=0, inertia=0.0, pace=1.0, wall=False):
        super().__init__()
        self.lag, self.inertia, self.pace, self.wall = lag, inertia, pace, wall

    def reset(self, **kwargs):
        self.sent, self.velocity = deque([np.zeros(2)] * self.lag), np.zeros(2)
        return super().reset(**kwargs)

    def step(self, action):
        self.sent.append(action)
        self.velocity = self.inertia * self.velocity + self.pace * self.sent.popleft()
        if not (self.wall and self.position[0] * (self.position + self.velocity)[0] <= 0):
            self.position = self.position + self.velocity
        return super().step(np.zeros(2, np.float32))


gymnasium.register("Puck-v0", Puck, max_episode_steps=60)


def surveyed(**kwargs):
    return survey(gymnasium.make("Puck-v0", disable_env_checker=True, **kwargs))


@pytest.mark.parametrize(
    ("kwargs", "past"), [({}, 0), ({"lag": 1}, 1), ({"lag": 6}, 6), ({"inertia": 1}, 1), ({"lag": 3, "pace": 3}, 3)]
)
def test_the_past_is_as_deep_as_needed_and_open_ground_stays_open(kwargs, past):
    found = surveyed(**kwargs)
    assert (found.past, found.blocked, found.passive_dims) == (past, 0, ())


def test_a_wall_is_still_found_and_the_history_counts_decisions():
    found = surveyed(lag=5, pace=0.3, wall=True)
    assert found.blocked > 0.15
    for repeat, history in ((1, 5), (2, 3), (8, 1)):
        assert {"env.history": history} in [choice.settings for choice in choose(found, repeat)]


@pytest.mark.parametrize(("wrappers", "history"), [([], 0), ([{"name": "robot_features:Late"}], 1)])
def test_a_curved_law_needs_no_past_but_the_lag_of_a_weak_motor_does(wrappers, history):
    assert load_config("auto", {"env.id": "Pendulum-v1", "env.wrappers": wrappers}).env.history == history
