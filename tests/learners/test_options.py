"""A learner's typed options, and the flat keys that stand for the built-in ones."""

import pytest
from tiny_runs import tiny

from hrl_rollout import Learner, load_config
from hrl_rollout.core.errors import UserError
from hrl_rollout.learners.sac import SacLearner


class Typed(Learner):
    class Options(Learner.Options):
        tau: float = 0.9
        eta: float = 5.0


class Softer(SacLearner):
    pass


def learner_settings(learner):
    return tiny(overrides={"levels.0.learner": learner}).levels[0].learner


def test_a_built_in_option_is_its_flat_key():
    assert learner_settings({"options": {"action_l2": 0.3}}) == learner_settings({"action_l2": 0.3})
    with pytest.raises(UserError, match="unknown key 'action_l2'"):
        learner_settings({"name": "dqn", "options": {"action_l2": 0.3}})


def test_a_flat_key_still_overrides_a_stored_config():
    stored = tiny(overrides={"levels.0.learner": {"options": {"action_l2": 0.3}}}).model_dump(mode="json")
    assert load_config(stored, ["levels.0.learner.action_l2=0.7"]).levels[0].learner.action_l2 == 0.7


def test_own_options_are_checked_written_out_and_apart_from_flat_keys_of_the_same_name():
    settings = learner_settings({"name": f"{__name__}:Typed", "eta": 0.5, "options": {"tau": 0.7}})
    assert (settings.options, settings.tau, settings.eta) == ({"tau": 0.7, "eta": 5.0}, 0.05, 0.5)
    assert Typed(None, settings, None, None).options == Typed.Options(tau=0.7)
    with pytest.raises(UserError, match=r"levels\.0\.learner.*Did you mean 'tau'"):
        learner_settings({"name": f"{__name__}:Typed", "options": {"tua": 0.7}})


def test_a_learner_without_options_gets_a_dict():
    settings = learner_settings({"name": "tiny_runs:Drift", "options": {"anything": [1]}})
    assert Learner(None, settings, None, None).settings.options == {"anything": [1]}


def test_a_subclass_inherits_what_its_learner_needs_of_the_policy():
    assert not tiny().levels[0].options["stochastic"]
    assert tiny(overrides={"levels.0.learner": f"{__name__}:Softer"}).levels[0].options["stochastic"]


@pytest.mark.parametrize("learner", [{"twin_critic": True}, {"options": {"twin_critic": True}}])
def test_twin_critics_are_asked_for_by_their_number(learner):
    with pytest.raises(UserError, match="write `critics: 2`"):
        learner_settings(learner)
