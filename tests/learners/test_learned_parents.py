"""HiTS's timed subgoals, HIRO's correction, parents that count their children's steps, and two levels that learn."""

from unittest.mock import patch

import numpy as np
import pytest
from tiny_runs import finish
from toys import Scripted, Straight, plane, plane_config

from hrl_rollout import Decision, Policy, RolloutWorker, Trainer, load_config
from hrl_rollout.config.models import LevelSettings
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.learner import LearnerSettings
from hrl_rollout.learners.hiro import likeliest
from hrl_rollout.rollout.agent import Agent
from hrl_rollout.training.level_trainer import LevelTrainer

LINE = {"size": 1, "start": [0], "goal": [20], "terminates": True}


class Orders(Policy):
    """Gives these subgoals in turn."""

    def __init__(self, orders, child_policy, **kwargs):
        super().__init__(child_policy, **kwargs)
        self.orders = iter(orders)

    def act(self, situation):
        return Decision(np.array([next(self.orders)], np.float32))


class Punctual(Policy):
    """Spreads the way evenly over the countdown."""

    timed = True

    def act(self, situation):
        return Decision(((situation.goal[:, :1] - situation.achieved) / situation.goal[:, 1:]).clip(-1, 1))


ORDERS = [(1, 4), (1, 2.4), (9, 99)]  # creep, wait where the goal is already met, and then ask too much


def timed_levels():
    return Orders(ORDERS, Punctual(horizon=5), horizon=3, test_subgoal_perc=1)


def test_a_timed_attempt_lasts_its_countdown_and_only_its_end_is_judged():
    top, bottom = RolloutWorker(plane(**LINE), timed_levels()).generate_rollouts()
    assert top["steps"].tolist() == [4, 2, 5]
    assert top["child_reached"].tolist() == [True, True, False]
    assert bottom["countdown"].tolist() == [4, 3, 2, 1, 2, 1, 5, 4, 3, 2, 1]
    assert bottom["new_obs"][:, 0].tolist() == [0.25, 0.5, 0.75, 1, 1, 1, 2, 3, 4, 5, 6]


def test_a_loaded_agent_keeps_the_same_countdowns():
    policy, env = timed_levels(), plane(**LINE)()
    RolloutWorker(plane(**LINE), policy)
    agent, (observation, _), positions = Agent(policy), env.reset(), []
    for _ in range(8):
        observation, *_ = env.step(agent.act(observation))
        positions.append(observation["observation"][0])
    assert positions == [0.25, 0.5, 0.75, 1, 1, 1, 2, 3]


def parents_rows(**replay):
    """The distinct (position, subgoal, countdown, reward, discount) that the parent of ORDERS learns from."""
    top = timed_levels()
    worker = RolloutWorker(plane(**LINE), top)
    level = LevelSettings(learner=LearnerSettings(gamma=0.5), replay={"relabel": {"real": 1}, **replay})
    replay = LevelTrainer("", 0, level, top, worker.levels()[-1].env.reward).replay
    replay.add(worker.generate_rollouts()[0])
    rows = replay.sample(1, 200, np.random.default_rng(0))
    return np.unique(np.column_stack([rows.state[0, :, 0], rows.action[0], rows.reward[0], rows.discount[0]]), axis=0)


def test_hindsight_replaces_a_missed_subgoal_and_keeps_its_countdown():
    expected = [[0, 1, 4, -1, 0.5], [1, 1, 2.4, -1, 0.5], [1, 6, 99, -1, 0.5], [1, 9, 99, -3, 0]]
    assert parents_rows() == pytest.approx(np.array(expected))


def test_a_parent_that_counts_steps_pays_and_discounts_by_the_time_taken():
    shares = 0.1 + 0.9 * np.array([4, 2, 5]) / 5
    rows = parents_rows(count_steps=True)
    assert rows[:, 3] == pytest.approx([*-shares, -3])
    assert rows[:, 4] == pytest.approx([*0.5**shares, 0])


def timed_config(parent=None, child=None, **settings):
    small = {"options": {"hidden": [8]}, "learner": {"batch_size": 8, "updates_per_step": 0}}
    levels = small | (parent or {}), small | {"policy": "timed", "horizon": 5} | (child or {})
    return load_config(plane_config(*levels, **settings))


def test_the_timed_child_is_scored_once_when_its_countdown_ends():
    """One attempt goes from 0 to 4 in four steps, where 9 was asked."""
    attempt = RolloutWorker(plane(**LINE), Orders([(9, 4)], Punctual(horizon=5), horizon=1)).generate_rollouts()[1]
    env = {"id": "toys:Plane-v0", "kwargs": LINE}
    with Trainer(timed_config(child={"replay": {"relabel": {"real": 1, "future": 1}}}, env=env)) as trainer:
        child = trainer.loop.levels[1]
        child.replay.add(attempt)
        rows = child.learner.sample_replay(child.replay.view, 1, 500, np.random.default_rng(0))
    table = np.column_stack([rows.state[0, :, 0], rows.goal[0], rows.reward[0], rows.discount[0]])
    real = {(at, 9, 4 - at, -(at == 3), at < 3) for at in range(4)}
    hindsight = {(at, goal, goal - at, 0, goal - at > 1) for at in range(4) for goal in range(at + 1, 5)}
    assert set(map(tuple, table.tolist())) == real | hindsight
    assert (rows.next_goal == rows.goal - [0, 1]).all()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"parent": {"policy": "landmarks", "options": {}, "learner": None}}, "sets no countdown"),
        ({"parent": {"learner": {"name": "hiro"}}}, "no countdown"),
        ({"child": {"learner": {"name": "ddpg"}}}, "Use the learner hits"),
        ({"child": {"policy": "actor-critic", "learner": {"name": "hits"}}}, "hits learner cannot train"),
        ({"levels": [{"policy": "timed", "horizon": 5}]}, "needs a parent"),
        ({"levels": [{"learner": {"name": "hiro"}}]}, "for a parent"),
    ],
)
def test_levels_that_do_not_fit_together_are_refused(changes, cause):
    with pytest.raises(UserError, match=cause):
        Trainer(timed_config(**changes))


def test_the_correction_takes_the_subgoal_that_explains_the_childs_actions():
    child = RolloutWorker(plane(size=1), Straight()).policy
    states = np.array([[[0, 0], [1, 1], [2, 2]], [[0, 0], [-1, -1], [-2, -2]]], float)
    actions = np.array([[[1], [1], [0.5]], [[-1], [-1], [-1]]])
    candidates = np.array([[[9], [-2]], [[2.5], [2.5]], [[2], [-9]]])
    assert likeliest(child, candidates, states, actions).tolist() == [[2.5], [-9]]


class Contrary(Policy):
    def act(self, situation):
        return Decision((situation.achieved - situation.goal).clip(-1, 1))


@pytest.mark.parametrize(("then", "subgoal"), [(Straight, 9), (Contrary, -3)])
def test_hiro_keeps_a_missed_subgoal_unless_todays_child_would_act_otherwise_under_it(then, subgoal):
    """Asked for 9, the child of that time went three steps toward it, or away. HAC would learn from 3 or −3."""
    batches = RolloutWorker(plane(**LINE), Orders([(9,)], then(horizon=3), horizon=1)).generate_rollouts()
    levels = {"learner": "hiro"}, {"policy": "toys:Straight", "horizon": 3}
    with Trainer(load_config(plane_config(*levels, env={"id": "toys:Plane-v0", "kwargs": LINE}))) as trainer:
        parent = trainer.loop.levels[0]
    parent.replay.add(*batches)
    rows = parent.learner.sample_replay(parent.replay.view, 2, 8, np.random.default_rng(0))
    assert (rows.action == subgoal).all()


@pytest.mark.parametrize(("compared", "subgoal"), [(1, 9), (None, -2)])
def test_hiro_compares_as_many_steps_as_it_is_told(compared, subgoal):
    """Asked for 9, the child of that time took one step toward it and three back."""
    batches = RolloutWorker(plane(**LINE), Orders([(9,)], Scripted([1, -1, -1, -1], horizon=4), horizon=1))
    learner = {"name": "hiro", "options": {"compared_steps": compared}}
    levels = {"learner": learner}, {"policy": "toys:Straight", "horizon": 4}
    with Trainer(load_config(plane_config(*levels, env={"id": "toys:Plane-v0", "kwargs": LINE}))) as trainer:
        parent = trainer.loop.levels[0]
    parent.replay.add(*batches.generate_rollouts())
    assert (parent.learner.sample_replay(parent.replay.view, 1, 8, np.random.default_rng(0)).action == subgoal).all()


def test_hiros_child_sees_its_subgoal_carried_from_step_to_step_and_earns_minus_the_distance_left():
    """The offset follows the paper's h(s, g, s′) = s + g − s′, and the attempt goes on past the subgoal."""
    child = Scripted([1, 1, 1, 0.5], horizon=4, ends_on_arrival=False)
    attempt = RolloutWorker(plane(**LINE), Orders([(2,)], child, horizon=1)).generate_rollouts()[1]
    replay = {"terms": ["distance"], "relabel": {"real": 1}}
    level = {"horizon": 4, "ends_on_arrival": False, "options": {"see_goal": False}, "replay": replay}
    with Trainer(load_config(plane_config({}, level, env={"id": "toys:Plane-v0", "kwargs": LINE}))) as trainer:
        child = trainer.loop.levels[1]
    child.replay.add(attempt)
    rows = child.replay.view.transitions(np.arange(4), attempt["goal"])
    assert child.policy.features(rows.state, rows.goal).tolist() == [[0, 2], [1, 1], [2, 0], [3, -1]]
    assert child.policy.features(rows.next_state, rows.next_goal)[:, 1].tolist() == [1, 0, -1, -1.5]
    assert rows.reward.tolist() == [-1, 0, -1, -1.5] and (rows.discount > 0).all()
    assert child.rules.value_range == (-np.inf, 0)


@pytest.mark.parametrize("name", ["ddpg", "hiro"])
def test_a_parent_and_its_child_learn_together_and_neither_succeeds_without_what_the_other_learned(name):
    learner = {"batch_size": 64, "learning_rate": 3e-3, "tau": 0.1, "gamma": 0.7, "action_l2": 0.1}
    parent = {"options": {"hidden": [32], "subgoal_reach": [3, 3]}, "learner": learner | {"name": name}}
    child = {"options": {"hidden": [32]}, "learner": learner, "horizon": 3}
    settings = {"total_steps": 2400, "steps_per_iteration": 2400, "rollout_batch_size": 8, "workers": 1}
    env = {"id": "toys:Plane-v0", "kwargs": {"terminates": True}}
    trainer = Trainer(load_config(plane_config(parent, child, env=env, **settings)))
    policies = trainer.loop.levels[0].policy.levels()
    untrained = [policy.weights["actor"] for policy in policies]
    finish(trainer)

    def success():
        worker = RolloutWorker(plane(terminates=True), policies[0], rollout_batch_size=50, exploit=True)
        worker.generate_rollouts()
        return worker.logs("test")["test/success_rate"]

    assert success() >= 0.7
    for policy, actor in zip(policies, untrained, strict=True):
        with patch.dict(policy.weights, actor=actor):
            assert success() <= 0.3
