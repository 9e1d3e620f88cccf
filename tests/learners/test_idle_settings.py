"""Settings that can have no effect get a warning, and sizes beyond any use a refusal."""

import pytest

from hrl_rollout import load_config
from hrl_rollout.config.policies import build_policies
from hrl_rollout.core.errors import UserError
from hrl_rollout.training.level_trainer import LevelTrainer
from hrl_rollout.training.simulators import open_simulators

DENSE = {"env.id": "FetchReachDense-v4"}
WALK = {"env.id": "tiny_runs:Walk-v0"}
NO_GOALS = {"env.id": "Pendulum-v1", "levels.0.replay.relabel": {"real": 1}}


def warnings(caplog, preset, overrides):
    """For the config as a run stores it, with every default written out."""
    config = load_config(load_config(preset, overrides | {"rollout_batch_size": 1}).model_dump(mode="json"))
    env = open_simulators(config).train
    caplog.clear()
    for h_level, (name, policy) in enumerate(build_policies(config, env.tasks).items()):
        LevelTrainer(name, h_level, config.levels[h_level], policy, env.reward)
    env.close()
    return caplog.messages


@pytest.mark.parametrize(
    ("preset", "overrides", "key", "value", "reason"),
    [
        ("her", DENSE, "replay.progress_bonus", 0.1, "under a dense reward"),
        ("her", NO_GOALS, "replay.motion_bonus", 0.1, "without goals"),
        ("her", NO_GOALS, "options.octaves", 2, "without goals"),
        ("her", WALK | {"levels.0.learner": {"name": "sac", "action_l2": 0}}, "learner.imitation", 1, "under sac"),
        ("her", WALK | {"levels.0.learner": None}, "replay.warm_up", 9, "unless a learner"),
        ("her", WALK | {"levels.0.learner": {"name": "gcbc"}}, "learner.eta", 0.5, "under gcbc"),
        ("her", WALK, "learner.forward_hidden", [8], "unless eta"),
        ("her", WALK, "replay.motion_bonus_rows", 9, "without a motion_bonus"),
        ("her", WALK, "replay.moved_dims", [0], "without moved_share"),
        ("bit-flip", {}, "learner.critics", 2, "under dqn"),
        ("bit-flip", {}, "noise_eps", 0.5, "on discrete actions"),
    ],
)
def test_an_idle_setting_is_the_only_one_named(preset, overrides, key, value, reason, caplog):
    (message,) = warnings(caplog, preset, overrides | {f"levels.0.{key}": value})
    assert message.startswith(f"Warning: levels.0: {key} has no effect {reason}")


def test_settings_that_act_get_no_warning(caplog):
    assert warnings(caplog, "tower-1-masks", {"levels.0.learner.imitation": 1}) == []


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("learner.forward_hidden", [1e12]),
        ("learner.forward_hidden", [8] * 65),
        ("learner.updates_per_step", 1e12),
        ("learner", {"batch_size": 1e6, "updates_per_call": 1e4}),
        ("replay.warm_up", 1e12),
    ],
)
def test_a_size_beyond_any_use_is_refused_as_the_config_is_read(key, value):
    with pytest.raises(UserError, match=f"levels.0.{key}"):
        load_config("her", {f"levels.0.{key}": value})
