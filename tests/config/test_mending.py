"""A mistake in a hierarchy's config gets the line that would be right."""

import shlex

import pytest

from hrl_rollout import load_config
from hrl_rollout.core.errors import UserError


def offered(preset, *overrides):
    with pytest.raises(UserError) as refusal:
        load_config(preset, overrides)
    return [shlex.split(line.partition("write: ")[2]) for line in str(refusal.value).splitlines()[1:]]


@pytest.mark.parametrize(
    ("preset", "mistake", "horizons"),
    [
        ("fetch-reach", "time_scales=10,10", [[10, 10]]),
        ("fetch-reach", "levels.1.horizon=7", [[None, 7], [7]]),
        ("fetch-reach", "levels=3", [[None, 10, 10]]),
        ("fetch-reach", "levels=[landmarks, actor-critic]", [[None, 10]]),
        ("fetch-reach", "levels=[{}, {}]", [[None, 10]]),
        ("fetch-reach", "horizon=7", [[7]]),
        ("pendulum-hac2", "time_scales=3,4,5", [[5, 4, 3], [4, 3]]),
        ("point-maze-large", "levels.horizon=7", [[None, 7]]),
        ("point-maze-large", "levels.-1.horizon=7", [[None, 7]]),
    ],
)
def test_each_line_offered_works_in_a_shell(preset, mistake, horizons):
    configs = [load_config(preset, line) for line in offered(preset, mistake)]
    assert [[level.horizon for level in config.levels] for config in configs] == horizons


def test_a_setting_is_sent_to_its_section():
    assert offered("point-maze-large", "seed=3", "levels.1.hidden=[8]") == [["levels.1.options.hidden=[8]"]]
    assert offered("point-maze-large", "learning_rate=0.01") == [["levels.1.learner.learning_rate=0.01"]]


def test_too_few_time_scales_are_made_up():
    assert offered("pendulum-hac3", "time_scales=5") == [["time_scales=5,5"]]


def test_nothing_is_offered_that_would_not_work():
    assert offered("fetch-reach", "levels.1.horizon=-7") == offered("fetch-reach", "total_steps=-1") == []
