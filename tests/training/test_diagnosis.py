"""A run that is going nowhere says why, and one that is not says nothing."""

import gymnasium
import numpy as np
import pytest
from tiny_runs import finish
from toys import Plane

from hrl_rollout import Decision, Learner, Policy, Trainer, load_config
from hrl_rollout.training import diagnosis


class Still(Plane):
    def observe(self):
        return super().observe() | {"achieved_goal": np.full(2, 50.0)}

    def step(self, action):
        return super().step(action)[0], -1.0, False, False, {}


gymnasium.register("Still-v0", Still, max_episode_steps=20)


class Idle(Learner):
    def update(self, transitions, rng):
        return {"min_q": self.settings.options.get("q", -1.0)}


class FlatOut(Policy):
    def act(self, situation):
        return Decision(np.ones((len(situation.slots), 2), np.float32))


def level(policy="random", **options):
    return {"policy": policy, "learner": {"name": f"{__name__}:Idle", "updates_per_step": 0.1, "options": options}}


FAR = {"id": "toys:Plane-v0", "kwargs": {"goal": [-90, 0]}}
CASES = {
    "still": ({"id": "Still-v0"}, [level()], ["never moves"]),
    "far": (FAR, [level()], ["never visited"]),
    "diverging": (FAR, [level(q=-1e6)], ["diverge", "never visited"]),
    "saturated": (FAR, [level(f"{__name__}:FlatOut")], ["never visited", "saturate"]),
    "missing": (FAR, [{"policy": "random"}, level() | {"horizon": 10}], ["misses most", "never visited"]),
    "solved": ({"id": "toys:Plane-v0"}, [level("toys:Straight", q=-1e6)], []),
}


@pytest.mark.parametrize("case", CASES)
def test_the_cause_is_told_once(case, caplog, monkeypatch):
    for name, value in {"_FEWEST_STEPS": 300, "_FEWEST_EPISODES": 10, "_PATIENT_STEPS": 500}.items():
        monkeypatch.setattr(diagnosis, name, value)
    env, levels, causes = CASES[case]
    settings = {"total_steps": 1200, "steps_per_iteration": 200, "evaluation": {"episodes": 4}}
    finish(Trainer(load_config({"env": env, "levels": levels} | settings)))
    assert len(caplog.messages) == len(causes), caplog.messages
    assert all(cause in message for cause, message in zip(causes, caplog.messages, strict=True))
