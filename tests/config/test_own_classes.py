"""The mistakes that a newcomer makes with a class of their own."""

import numpy as np
import pytest

from hrl_rollout import Curriculum, Feature, RewardTerm, load_config
from hrl_rollout.core.errors import UserError
from hrl_rollout.replay.scoring import with_terms
from hrl_rollout.replay.terms import Outcomes


class BareTerm(RewardTerm): ...


class BareFeature(Feature): ...


class BareSampler(Curriculum): ...


class Spoiling(RewardTerm):
    def reward(self, rows):
        return rows.reward + np.array([0, np.inf])


@pytest.mark.parametrize(
    ("override", "message"),
    [
        (f"levels.0.replay.terms=[{__name__}:BareTerm]", "must define reward"),
        (f"levels.0.options.features=[{__name__}:BareFeature]", "must define columns"),
        (f"curriculum.name={__name__}:BareSampler", "must define draw"),
        (f"levels.0.replay.terms=[{__name__}:Missing]", "has no reward term 'Missing'"),
        (f"levels.0.replay.terms={__name__}:Spoiling", r"terms: expected a list, in \[brackets\]"),
        ("curriculum=omega", "curriculum: expected {key: value} pairs, not 'omega'"),
    ],
)
def test_a_mistake_is_named_as_the_config_is_read(override, message):
    with pytest.raises(UserError, match=message):
        load_config({"env": {"id": "PendulumGoal-v0"}, "levels": [{}]}, [override])


def test_a_term_that_gives_no_finite_reward_is_named():
    rows = Outcomes(**dict.fromkeys(Outcomes._fields, np.zeros(2)))
    with pytest.raises(UserError, match=r"Spoiling\.reward gave NaN or infinity"):
        with_terms(rows, (Spoiling(),))
