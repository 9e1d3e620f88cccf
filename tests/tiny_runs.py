"""Runs that take a fraction of a second and no TensorFlow, and the faults that tests put into them."""

import csv
import os
import resource
import select
import signal
import sys
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from hrl_rollout import Callbacks, Learner, Transitions, load_config
from hrl_rollout.config.models import Config
from hrl_rollout.config.yaml_text import dump_yaml
from hrl_rollout.tasks.base import GoalTask


class Walk(GoalTask):
    """A point on a plane. Episodes end on arrival, so their lengths differ."""

    def __init__(self) -> None:
        super().__init__(spaces.Box(-1, 1, (2,), np.float64), [-1, -1], [1, 1], None)
        self.action_space = spaces.Box(-1, 1, (2,), np.float32)

    def goal_met(self, achieved_goal, desired_goal):
        return np.linalg.norm(achieved_goal - desired_goal, axis=-1) < 0.3

    def _start_episode(self):
        self._position = self.np_random.uniform(-0.2, 0.2, 2)
        return self.np_random.uniform(0.4, 0.7, 2) * self.np_random.choice([-1, 1], 2)

    def _advance(self, action):
        self._position = self._within_bounds(self._position + 0.4 * action)

    def _sense(self):
        return self._position.copy(), self._position.copy()


gymnasium.register("Walk-v0", Walk, max_episode_steps=10)


class Drift(Learner):
    """Learns nothing useful, but its weights depend on every row drawn, and on an optimiser's state."""

    trains_estimator = True

    def setup(self, rng: np.random.Generator) -> None:
        self.momentum = np.zeros(1, np.float32)

    def update(self, transitions: Transitions, rng: np.random.Generator) -> dict[str, Any]:
        policy, communicator = self.policy, self.context.communicator
        features = policy.features(transitions.state, transitions.goal)
        policy.normaliser.update(features[0], communicator)
        push = np.float32([sum(column.mean() for column in transitions)])
        self.momentum = 0.5 * self.momentum + communicator.mean(push)
        actor = policy.weights["actor"]
        policy.weights["actor"] = actor + 0.05 * np.sin(self.momentum * np.arange(len(actor), dtype=np.float32))
        return {"q_loss": self.momentum[0], "pi_loss": push[0]}

    def get_state(self) -> dict[str, Any]:
        return {"momentum": self.momentum}

    def set_state(self, state: dict[str, Any]) -> None:
        self.momentum = state["momentum"]


_LEARNER = {"name": "tiny_runs:Drift", "batch_size": 16, "updates_per_call": 2, "updates_per_step": 0.1}
_REPLAY = {"capacity": 150}  # wraps within a run


def _level(**settings: Any) -> dict[str, Any]:
    return {"options": {"hidden": [8]}, "learner": dict(_LEARNER), "replay": dict(_REPLAY)} | settings


AGENTS = {
    "flat": {"levels": [_level()]},
    "hierarchy": {
        "levels": [{"policy": "landmarks"}, _level(horizon=2), _level(horizon=2)],
        "curriculum_sampling": "stochastic3_30_10_2_20",
        "curriculum": {"probe_every": 3},
        "obs_noise_coeff": 0.05,
    },
}


def tiny(agent: str = "flat", overrides: Any = ()) -> Config:
    """Four iterations of 80 steps."""
    common = {
        "env": {"id": "tiny_runs:Walk-v0"},
        "total_steps": 320,
        "steps_per_iteration": 80,
        "rollout_batch_size": 2,
        "history_len": 12,
        "evaluation": {"episodes": 3},
        "callbacks": "tiny_runs:Faults",
    }
    return load_config(common | AGENTS[agent], overrides)


def tiny_file(folder: Path, agent: str = "flat", overrides: Any = ()) -> Path:
    path = folder / f"{agent}.yaml"
    path.write_text(dump_yaml(tiny(agent, overrides).model_dump(mode="json")))
    return path


def progress(run: Path) -> list[dict[str, str]]:
    """`progress.csv` apart from timing."""
    with (run / "progress.csv").open() as file:
        rows = list(csv.DictReader(file))
    return [{name: row[name] for name in row if name != "wall_s" and not name.startswith("time/")} for row in rows]


def finish(trainer: Any) -> Any:
    with trainer:
        while not trainer.done:
            trainer.train()
    return trainer


class Faults(Callbacks):
    """`FAULT="what rank episode"` strikes as that rank starts its nth training episode."""

    episodes = 0

    def on_episode_start(self, *, worker: Any, **_: Any) -> None:
        if worker.exploit or worker.h_level or "FAULT" not in os.environ:
            return
        self.episodes += 1
        what, rank, episode = os.environ["FAULT"].split()
        if (rank, int(episode)) != (os.environ.get("PMI_RANK", "0"), self.episodes):
            return
        if what == "wait":
            _wait_for_a_signal()
            return
        Path("fault").touch()
        if what == "raise":
            raise ZeroDivisionError("the simulator broke")
        if what == "insist":
            for _ in range(2):
                os.kill(os.getpid(), signal.SIGINT)
                select.select([], [], [], 1.1)
        elif what == "fill":
            sys.dont_write_bytecode = True  # Python would keep a file that the limit cut short
            resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
        else:
            os.kill(os.getpid(), getattr(signal, what))


def _wait_for_a_signal() -> None:
    """Its handler is left as it is."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    signal.set_wakeup_fd(writing)
    Path("fault").touch()
    select.select([reading], [], [], 120)


def die_at_change(pattern: str, number: int) -> None:
    """SIGKILL this process just before its nth change to a file whose path holds `pattern`.

    A file about to be moved into place is first cut short, as if the kill had come while it was written.
    """
    seen = 0

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        nonlocal seen
        changes = event in ("os.rename", "os.remove") or (event == "open" and arguments[1] in ("w", "a"))
        if not changes or pattern not in str(arguments[0]) or (event == "os.remove" and "partial" in str(arguments[0])):
            return
        if (seen := seen + 1) == number:
            if event == "os.rename":
                os.truncate(arguments[0], os.path.getsize(arguments[0]) // 2)
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)


if "DIE_SAVING" in os.environ:
    die_at_change(os.environ["DIE_SAVING"], 2)  # opening it is the first change
