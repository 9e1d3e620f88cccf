"""`env.wrappers`, and scores by what they tell in reset's info."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from toys import plane_config

import hrl_rollout
from hrl_rollout.config.env_settings import EnvSettings
from hrl_rollout.core.errors import UserError


class Weather(gymnasium.ActionWrapper):
    """Nothing moves on ice. No seed repeats the weather, so only the scored episode itself can tell it."""

    def reset(self, **kwargs):
        self.day = getattr(self, "day", 0) + 1
        observation, info = self.env.reset(**kwargs)
        return observation, info | {"ground": "dry" if self.day % 4 else "ice", "day": self.day, "wind": [0, 1]}

    def action(self, action):
        return action * (self.day % 4 > 0)


@pytest.fixture(autouse=True)
def examples(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    config = plane_config({"policy": "toys:Straight"}, total_steps=40, rollout_batch_size=1, workers=1)
    return hrl_rollout.train(config, {"env.kwargs.start": [9, 9]}, tmp_path_factory.mktemp("straight"), quiet=True)


def made(*wrappers, **more):
    return EnvSettings.parse({"id": "toys:Plane-v0", "wrappers": wrappers} | more).make()


def limit(steps):
    return {"name": "gymnasium.wrappers:TimeLimit", "options": {"max_episode_steps": steps}}


def test_the_first_is_innermost_and_the_examples_do_what_they_say():
    sensors = {"name": "robot_wrappers:Sensors", "options": {"count": 1}}
    env = made("robot_wrappers:Delay", "robot_wrappers:Motors", sensors, kwargs={"start": [0, 0]})
    assert str(env).startswith("<Sensors<Motors<Delay<")
    strength = env.reset(seed=0)[1]["strength"]
    seen = [env.step(np.ones(2, np.float32))[0]["observation"] for _ in range(4)]
    np.testing.assert_allclose(seen, strength * np.c_[[0, 0, 1, 2]], rtol=1e-6)


@pytest.mark.parametrize(
    ("wrapper", "message"),
    [
        ("Delay", "Unknown wrapper 'Delay'"),
        ({"name": "robot_wrappers:Delay", "options": {"step": 1}}, "unexpected keyword argument 'step'"),
        ({"name": "robot_wrappers:Delay", "steps": 1}, "unknown key 'steps'"),
        ("builtins:str", "must give an environment"),
    ],
)
def test_a_faulty_entry_is_named(wrapper, message):
    with pytest.raises(UserError, match=message):
        made(wrapper)


def test_evaluate_takes_other_wrappers(run):
    assert hrl_rollout.evaluate(run, episodes=4)["success_rate"] == 1
    assert hrl_rollout.evaluate(run, {"env.wrappers": [limit(2)]}, episodes=4)["success_rate"] == 0


def test_success_by_each_value_or_quartile_of_resets_info(run):
    def parts(key):
        scores = hrl_rollout.evaluate(run, {"env.wrappers": [Weather]}, episodes=16, by=key)
        return {name: (part["success_rate"], part["episodes"]) for name, part in scores["parts"].items()}

    assert parts("ground") == {"ground dry": (1, 12), "ground ice": (0, 4)}
    assert list(parts("day").values()) == [(0.75, 4)] * 4
    with pytest.raises(UserError, match=r"not 'grund'\. The entries are \['ground', 'day', 'wind'\]"):
        parts("grund")
    with pytest.raises(UserError, match="one finite number or one text"):
        parts("wind")
