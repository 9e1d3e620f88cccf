import pytest
from tiny_runs import tiny

from hrl_rollout import Trainer
from hrl_rollout.core.errors import UserError


def test_the_same_rows_come_in_fewer_updates_that_go_further():
    learner = {"name": "tiny_runs:Drift", "batch_size": 8, "updates_per_step": 4, "updates_per_call": 1, "tau": 0.5}
    levels = []
    for scale in (1, 4):
        with Trainer(tiny(overrides={"levels.0.learner": learner, "distributed.batch_scale": scale})) as trainer:
            trainer.train()
            levels.append((trainer.loop.levels[0], trainer.loop.env_steps))
    (plain, plain_steps), (scaled, steps) = levels
    assert (plain.updates, plain.rows_trained) == (4 * plain_steps, 32 * plain_steps)
    assert (scaled.updates, scaled.rows_trained) == (steps, 32 * steps)
    assert (scaled.learner.settings.learning_rate, scaled.learner.settings.tau) == (2e-3, 1 - 1 / 16)


def test_a_call_that_would_not_fit_in_memory_is_refused():
    with pytest.raises(UserError, match="batch_scale makes a call"):
        Trainer(tiny(overrides={"distributed.batch_scale": 10**8}))
