"""Servers on loopback for the serving tests, and a learner that needs no TensorFlow."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from types import SimpleNamespace

import numpy as np
from toys import plane

from hrl_rollout import Decision, Learner, Policy, load_config
from hrl_rollout.serving.protocol import Limits
from hrl_rollout.serving.server import listen, serving
from hrl_rollout.serving.service import Service
from hrl_rollout.serving.trainer import ServedTrainer

SPACES = {
    "observation_size": 2,
    "actions": {"low": [-1, -1], "high": [1, 1]},
    "goal": {"low": [-4, -4], "high": [4, 4], "tolerance": 0.5},
}
OBSERVATION = {"observation": [0, 0], "achieved_goal": [0, 0], "desired_goal": [3, 3]}


class Tally(Policy):
    """Its action is a thousandth of the updates that it has had."""

    updates = 0

    def act(self, situation):
        return Decision(np.full((len(situation.slots), 2), min(self.updates / 1000, 1), np.float32))

    def get_state(self):
        return {"updates": self.updates}

    def set_state(self, state):
        self.updates = state["updates"]


class Counting(Learner):
    def update(self, transitions, rng):
        self.policy.updates += len(transitions.reward)
        return {"q_loss": 0.0}


LEARNING = {
    "learner": {"name": "served:Counting", "updates_per_step": 1, "updates_per_call": 1, "batch_size": 4},
    "replay": {"warm_up": 0, "capacity": 10_000},
}


def config(*levels, **settings):
    levels = list(levels) or [{"policy": "served:Tally", **LEARNING}]
    return load_config({"env": {"spaces": SPACES}, "levels": levels, "rollout_batch_size": 2} | settings)


@contextmanager
def http_server(service, token=None):
    with listen("127.0.0.1", 0, token) as listener, serving(service, listener, token) as url:
        yield url


@contextmanager
def training_server(config, out=None, token=None, learning=True, **limits):
    """On leaving, the trainer has stopped as it does on Ctrl-C."""
    stop = Event()
    with ServedTrainer(config, out) as trainer, ThreadPoolExecutor() as pool:
        service, results = Service(trainer.clients.actor, trainer.clients.inbox, Limits(**limits)), []
        with http_server(service, token) as url:
            running = pool.submit(trainer.run, results.append, stop.is_set) if learning else None
            try:
                yield SimpleNamespace(url=url, trainer=trainer, loop=trainer.loop, results=results, running=running)
            finally:
                stop.set()
                if running:
                    running.result()


def play(client, seed=0, steps=5, training=True, env=None):
    """One episode on the plane. Returns its actions."""
    env = env or plane(steps)()
    observation, _ = env.reset(seed=seed)
    episode, actions, terminated, truncated = client.start_episode(training_enabled=training), [], False, False
    while not (terminated or truncated):
        actions.append(client.get_action(episode, observation))
        observation, reward, terminated, truncated, info = env.step(actions[-1])
        client.log_returns(episode, reward, info)
    client.end_episode(episode, observation, terminated)
    return np.array(actions)


def replay(loop, h_level=0):
    return loop.levels[h_level].replay.buffer.since(0)
