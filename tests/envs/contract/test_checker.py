import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from hrl_rollout import Trainer, load_config
from hrl_rollout.cli.check_env import check_env
from hrl_rollout.core.errors import UserError
from hrl_rollout.envs.contract import trials


class Faulty(gymnasium.Env):
    """A point on a line that keeps the goal contract, apart from its `faults`."""

    def __init__(self, faults=""):
        self.faults = faults.split()
        box = spaces.Box(-0.1 if "bounds" in self.faults else -1, 1, (1,), np.float64)
        self.observation_space = spaces.Dict(observation=box, achieved_goal=box, desired_goal=box)
        self.action_space = spaces.Box(-1, 1, (1,))
        self.resets = 0

    def compute_reward(self, achieved, desired, info):
        if "stateful" in self.faults:
            achieved, desired = self.x, self.goal
        distance = np.linalg.norm(achieved - desired, axis=None if "unbatched" in self.faults else -1)
        return -distance if "dense" in self.faults else (distance < 0.2) - 1.0

    def reset(self, *, seed=None, options=None):
        self.resets += 1
        super().reset(seed=self.resets if "unseeded" in self.faults else seed)
        self.x, self.goal = self.np_random.uniform(-1, 1, (2, 1))
        self.steps = 0
        return self.observe(), {}

    def step(self, action):
        self.steps += 1
        self.x[:] = np.clip(self.x + (0 if "stuck" in self.faults else 0.3) * action, -1, 1)
        if "raises" in self.faults:
            raise KeyError("torque")
        near = abs(self.x - self.goal)[0] < (0.4 if "lenient" in self.faults else 0.2)
        reward = self.compute_reward(self.x, self.goal, {}) + 0.5 * ("bonus" in self.faults)
        truncated = self.steps == 25 and "endless" not in self.faults
        return self.observe(), reward, False, truncated, {} if "silent" in self.faults else {"is_success": near}

    def observe(self):
        x = self.x if "reuses" in self.faults else self.x.copy()
        state = np.tile(x, 2) if "shape" in self.faults else x * np.nan if "nan" in self.faults else x
        return {"observation": state, "achieved_goal": x, "desired_goal": self.goal.copy()}


gymnasium.register("Faulty-v0", Faulty)


@pytest.fixture
def checked(capsys, tmp_path):
    def run(faults="''", env_id="Faulty-v0"):
        check_env(env_id, [f"env.kwargs.faults={faults}"] if env_id == "Faulty-v0" else [])
        (tmp_path / "task.yaml").write_text(output := capsys.readouterr().out)
        return " ".join(output.replace("#", "").split()), load_config(tmp_path / "task.yaml")

    return run


def test_a_sound_environment_gets_a_config_that_trains(checked):
    words, config = checked()
    assert (" note " in words, " problem " in words) == (False, False)
    assert config == load_config("Faulty-v0", ["env.kwargs.faults=''"])
    goal = config.levels[0].goal
    assert (goal.low, goal.high, goal.tolerance, config.env.success) == ((-1,), (1,), 0.2, None)  # not yet known
    with Trainer(load_config(config.model_dump(mode="json"), ["total_steps=100", "levels.0.learner=null"])) as trainer:
        assert trainer.train()["timesteps_total"] == 100


@pytest.mark.parametrize(
    ("faults", "said"),
    [
        ("unbatched", "note compute_reward fails or is wrong on a batch"),
        ("reuses", "note step() writes into arrays that it has returned before (achieved_goal, observation)"),
        ("silent", "note info has no 'is_success', so success is a reward of 0"),
        ("bounds", "note 'achieved_goal' leaves the bounds"),
        ("stuck", "actions seldom move the achieved goal"),
    ],
)
def test_what_training_copes_with_is_noted(checked, faults, said):
    words, config = checked(faults)
    assert said in words
    assert (config.levels[0].replay.moved_share > 0) == (faults == "stuck")


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ("bonus", r"step\(\) paid -?0.5 where compute_reward gives"),
        ("stateful", "must judge the two goals that it is passed"),
        ("lenient", r"info\['is_success'\] is True where compute_reward gives -1"),
        ("dense silent", "Nothing tells when the goal is met"),
        ("unseeded", "same seed and actions give another episode"),
        ("endless", "max_episode_steps"),
        ("shape", r"'observation' has the shape \(2,\), but its space has \(1,\)"),
        ("nan", "'observation' holds NaN"),
        ("raises", r"in step \(.*test_checker.py, line \d+\): KeyError\('torque'\)"),
    ],
)
def test_a_broken_contract_is_refused_with_its_cause(checked, faults, message, monkeypatch):
    monkeypatch.setattr(trials, "MAX_STEPS", 100)
    with pytest.raises(UserError, match=message):
        checked(faults)


def test_a_dense_reward_gets_its_tolerance_from_successes(checked):
    assert checked("dense")[1].levels[0].goal.tolerance == pytest.approx(0.2, abs=0.01)


def test_discrete_actions_get_a_q_network_and_rounded_bits_a_tolerance(checked):
    _, config = checked(env_id="BitFlip-v0")
    assert config.levels[0].goal.tolerance == 0.5
    assert (config.levels[0].policy, config.levels[0].learner.name) == ("q-network", "dqn")


def test_an_environment_without_goals_is_told_so_and_gets_a_config(checked):
    words, config = checked(env_id="CartPole-v1")
    assert "learns from the reward alone" in words
    assert config.levels[0].replay.relabel.future == 0
