"""The losses of the learners for datasets, against numbers worked out by hand, and that they learn."""

import numpy as np
import pytest
from made_data import offline, saved, walks
from tiny_runs import finish

from hrl_rollout import Trainer, tf
from hrl_rollout.learners.hiql import weighted_loss
from hrl_rollout.learners.offline import expectile_loss, value_rows

SMALL = {"batch_size": 64, "learning_rate": 0.01, "tau": 0.1, "gamma": 0.8, "updates_per_call": 100}


def level(name, options=None, **more):
    learner = SMALL | {"name": name, "options": options or {}}
    return {"options": {"hidden": [32]}, "learner": learner, "replay": {"relabel": {"future": 1}}} | more


def test_the_expectile_and_the_advantage_weigh_as_published():
    error = tf.constant([2.0, -1.0])
    assert float(expectile_loss(error, error, 0.9)) == pytest.approx((0.9 * 4 + 0.1) / 2)
    loss = weighted_loss(tf.zeros((2, 2)), tf.constant([[1.0, 1.0], [0.0, 2.0]]), tf.constant([0.0, 50.0]))
    assert float(loss) == pytest.approx((1 * 1 + 100 * 2) / 2)


def test_a_values_goals_are_current_future_and_any_as_two_five_and_three(tmp_path):
    line = {"observations": np.arange(2e4).repeat(2).reshape(-1, 2), "actions": np.zeros((20_000, 2))}
    with Trainer(offline(saved(tmp_path, line | {"terminals": np.zeros(20_000)}))) as trainer:
        view = trainer.loop.levels[0].replay.view
    rows = value_rows(view, np.full(5000, -10_000), 0.8, np.random.default_rng(0))
    ahead = rows.goal[:, 0] - rows.state[:, 0]
    near = (ahead > 0) & (ahead < 40)
    assert [(ahead == 0).mean(), near.mean()] == pytest.approx([0.2, 0.5], abs=0.03)
    assert ahead[near].mean() == pytest.approx(1 / (1 - 0.8), abs=0.4)


@pytest.mark.parametrize("name", ["ddpg", "sac"])
def test_cloning_counts_where_the_critic_prefers_it_and_everywhere_while_offline(name, tmp_path):
    with Trainer(offline(saved(tmp_path, walks()), "flat", {"levels": [level(name)]})) as trainer:
        own, rng = trainer.loop.levels[0], np.random.default_rng(0)
    rows = own.learner.sample_replay(own.replay.view, 1, 4, rng)
    assert rows.offline.all() and rows.cloning.all()
    own.learner.values = lambda weights, seen, action: [action[:, 0]]
    batch = tf.nest.map_structure(lambda column: tf.constant(column[0]), own.learner.prepare(rows, rng))
    batch["action"] = tf.constant([[1.0, 1.0], [-0.5, 0.0], [0.5, 0.0], [1.0, 0.0]])

    def loss(cloning, is_offline):
        more = {"cloning": tf.constant(cloning, tf.float32), "offline": tf.fill([4], is_offline)}
        return float(own.learner.cloning_loss({}, batch["seen"], tf.zeros((4, 2)), batch | more)[0])

    assert loss([2, 2, 2, 0], False) == pytest.approx(2 * (2 + 0.25) / 3, abs=1e-5)
    assert loss([2, 2, 2, 0], True) == pytest.approx(2 * (2 + 0.25 + 0.25) / 3, abs=1e-5)


AGENTS = {
    "gciql": [level("gciql")],
    "hiql": [level("hiql-parent", {"subgoal_steps": 2}), level("hiql", {"subgoal_steps": 2}, horizon=1)],
    "landmarks over gcbc": [{"policy": "landmarks"}, level("gcbc", horizon=2)],
}


@pytest.mark.parametrize("agent", AGENTS)
def test_random_walks_alone_teach_the_way_to_a_goal(agent, tmp_path):
    settings = {"levels": AGENTS[agent], "dataset.updates": 600, "steps_per_iteration": 600, "evaluation.episodes": 20}
    trainer = finish(Trainer(offline(saved(tmp_path, walks((5,) * 1000)), "flat", settings)))
    assert trainer.evaluator.worker.logs("test")["test/success_rate"] >= 0.9
