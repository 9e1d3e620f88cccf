"""Limits on what episodes spend: from `info` to prices, routes, the best checkpoint and the report."""

import csv

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from outlying import Outlying
from tiny_runs import finish, progress, tiny

from hrl_rollout import Decision, Learner, Policy, Trainer, evaluate, load_config, report
from hrl_rollout.cli.evaluate import _in_words
from hrl_rollout.config.reading import explained_config
from hrl_rollout.core.errors import UserError
from hrl_rollout.envs.contract import calls
from hrl_rollout.policies.graph import LandmarkGraph
from hrl_rollout.training.standings import Standings


class Line(gymnasium.Env):
    """Four steps from 0 to a goal at 4. The step that ends at 1 has a `heat` of 30, and noise would miss it."""

    line = spaces.Box(-8, 8, (1,), np.float64)
    observation_space = spaces.Dict(observation=line, achieved_goal=line, desired_goal=line)
    action_space = spaces.Box(-1, 1, (1,), np.float32)

    def compute_reward(self, achieved, desired, info):
        return -1.0 * (np.abs(achieved - desired)[..., 0] > 0.4)

    def reset(self, *, seed=None, options=None):
        self.at = np.zeros(1)
        return self.observe(), {}

    def step(self, action):
        self.at = self.at + action
        reward = float(self.compute_reward(self.at, 4, {}))
        return self.observe(), reward, False, False, {"heat": 30.0 * (self.at[0] == 1), "name": "line"}

    def observe(self):
        return {"observation": self.at, "achieved_goal": self.at, "desired_goal": np.array([4.0])}


class Forward(Policy):
    class Options(Policy.Options):
        skips: bool = False

    def act(self, situation):
        if self.child_policy:
            return Decision(situation.achieved + 2)
        return Decision(np.where(situation.explore & self.options.skips, 0.9, 1.0)[:, None])


class Idle(Learner):
    def update(self, transitions, rng):
        return {}


class OnPolicy(Learner):
    uses_replay = False

    def observe(self, batch, rng):
        return {"least": batch["rewards"].min()}


gymnasium.register("HotLine-v0", Line, max_episode_steps=4)
LEVEL = {"policy": f"{__name__}:Forward", "learner": f"{__name__}:Idle", "replay": {"relabel": {"real": 1}}}


def line(*overrides, levels=(LEVEL,)):
    settings = {"env": {"id": "HotLine-v0"}, "levels": list(levels), "budgets": {"heat": 10}, "total_steps": 160}
    return load_config(settings | {"steps_per_iteration": 80, "evaluation": {"episodes": 2}}, overrides)


def first_rewards(level):
    """What replay now pays for the step from 0."""
    rows = level.replay.sample(1, 400, np.random.default_rng(0))
    return np.unique(rows.reward[rows.state[..., 0] == 0]).tolist()


def test_todays_price_holds_for_all_rows_at_every_level():
    trainer = finish(Trainer(line(levels=[LEVEL, LEVEL | {"horizon": 2}])))
    top, child = trainer.loop.levels
    price = trainer.loop.pricing.prices["spent/heat"]
    excess = (30 - 9) / (30 + 9)  # in each of the 8 episodes without noise
    assert price == pytest.approx(np.exp((8 * 0.06 + 0.3) * excess) / 30)
    assert first_rewards(child) == pytest.approx([-1 - 30 * price])
    assert first_rewards(top) == pytest.approx([-1 - 30 * price / 2])  # its own −1 stands for two steps


def test_a_price_follows_episodes_without_noise_and_falls_within_the_budget():
    skipping = LEVEL | {"options": {"skips": True}}
    over, within = (finish(Trainer(line(f"budgets.heat={limit}", levels=[skipping]))) for limit in (20, 60))
    assert within.loop.pricing.prices["spent/heat"] < 1 / 30 < over.loop.pricing.prices["spent/heat"]


def test_a_cost_in_the_middle_of_a_repeated_action_counts():
    with Trainer(line("env.action_repeat=2")) as trainer:
        assert trainer.train()["metrics"]["test/spent/heat"] == 30


def test_an_on_policy_learner_pays_too():
    trainer = finish(Trainer(line(levels=[{"policy": LEVEL["policy"], "learner": f"{__name__}:OnPolicy"}])))
    price = trainer.loop.pricing.prices["spent/heat"]
    assert trainer.loop.latest["default_policy"]["least"] == pytest.approx(-1 - 30 * price)


def test_the_units_of_a_cost_do_not_matter():
    def price(units):
        settings = {"env.id": "outlying:Outlying-v0", "env.kwargs.units": units, "budgets.cost": units}
        return finish(Trainer(tiny("flat", settings))).loop.pricing.prices["spent/cost"]

    assert price(1024) == pytest.approx(price(1) / 1024, rel=1e-4)


def test_a_graph_routes_by_todays_price():
    graph, short, long = LandmarkGraph(2, 0.5, 99, 4), [[0, 0], [1, 0], [2, 0]], [[0, 0], [1, 2], [2, 0]]
    for path in np.array([short, long], float):
        graph.add_moves(path[:-1], path[1:])
    graph.add_costs(np.array([[1, 0]]), "spent/heat", np.array([30]))
    start, end = graph.nearest(np.array([[0, 0], [2, 0]]))[1]
    for price, via in ((0.01, [1, 0]), (1, [1, 2])):
        graph.reprice({"spent/heat": price})
        assert graph.nodes[graph.next_hops(end)[start]].tolist() == via


def test_a_graph_parent_is_told_the_price():
    trainer = finish(Trainer(line(levels=[{"policy": "landmarks"}, LEVEL | {"horizon": 2}])))
    assert trainer.worker.policy.graph.tolls.max() == pytest.approx(30 * trainer.loop.pricing.prices["spent/heat"])


def test_a_datasets_costs_are_priced_and_must_be_there(tmp_path):
    places = np.tile(np.arange(5.0), 3)[:, None]
    arrays = {"observations": places, "achieved_goals": places, "desired_goals": places * 0 + 4}
    arrays |= {"actions": np.ones((15, 1)), "terminals": places[:, 0] == 4}
    np.savez(tmp_path / "without.npz", **arrays)
    np.savez(tmp_path / "with.npz", **arrays, **{"infos/heat": 30.0 * (places[:, 0] == 0)})
    with pytest.raises(UserError, match="Add the key infos/heat"):
        Trainer(line(f"dataset.path={tmp_path}/without.npz"))
    with Trainer(line(f"dataset.path={tmp_path}/with.npz", levels=[LEVEL, LEVEL | {"horizon": 2}])) as trainer:
        assert [first_rewards(level) for level in trainer.loop.levels] == [[-1.5], [-2]]


def scores(success, spent, error=0.0):
    return {"test/success_rate": success, "test/spent/heat": spent, "test/spent_error/heat": error}


def test_the_best_policy_is_within_the_budget_if_any_is():
    standings = Standings(has_goals=True, budgets={"heat": 1})
    tests = [(1, 5), (0.2, 3), (1, 4), (0.1, 1), (1, 1.1), (0.5, 0.2), (0.5, 0.9, 0.1), (0.5, 0.3)]
    assert [standings.enter(scores(*test), False)[0] for test in tests] == [1, 1, 0, 1, 0, 1, 0, 1]
    assert "only by failing more often. The best of them had 50% success" in standings.unmet_budgets(9)
    standings.enter(scores(0.9, 0.9), False)
    assert standings.unmet_budgets(9) is None


@pytest.mark.parametrize(("limit", "steps"), [(30, "80"), (29, "160")])
def test_a_run_stops_at_success_only_within_its_budget_and_says_if_it_never_was(limit, steps, tmp_path, caplog):
    finish(Trainer(line("stop_at_success=1", f"budgets.heat={limit}"), run := tmp_path / "run"))
    assert progress(run)[-1]["env_steps"] == steps
    assert ("no test kept within the budget" in caplog.text) == (limit < 30)
    words = _in_words(evaluate(run, episodes=2), last=False)
    assert f"30 of 'heat' per episode ({'over' if limit < 30 else 'within'} its budget of {limit})" in words


def test_the_report_shows_the_cost_beside_success(tmp_path):
    finish(Trainer(line("stop_at_success=1"), tmp_path / "runs/tight"))
    finish(Trainer(line("budgets={}"), tmp_path / "runs/free"))
    report([tmp_path / "runs"], page := tmp_path / "report.html", metrics=["test/spent/heat"])
    with (tmp_path / "report-files/runs.csv").open() as file:
        rows = {(row["spent/heat"], row["over_budget/heat"], row["state"]) for row in csv.DictReader(file)}
    assert rows == {("", "", "finished"), ("30", "1", "finished")}
    assert "<strong>over</strong>" in page.read_text()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["budgets.haet=1"], r"info\['haet'\] at every step.*keys are \['heat', 'name'\]"),
        (["budgets.name=1"], "one finite number.*It is 'line'"),
        (["budgets.heat=-1"], "budgets.heat: Input should be greater"),
        (["total_steps=0", "dataset.path=a.npz", "dataset.updates=9"], "budgets need the agent's own episodes"),
        (["levels=[{learner: gcbc}]"], "GcbcLearner would act the same at any price"),
    ],
)
def test_what_cannot_keep_a_budget_is_refused(overrides, message):
    with pytest.raises(UserError, match=message):
        Trainer(line(*overrides))


def test_auto_points_out_a_cost_without_a_budget():
    for overrides, told in (([], True), (["budgets.cost=1"], False)):
        _, lines = explained_config("outlying:Outlying-v0", overrides)
        assert ("info['cost'] has no budget" in lines[-1]) == told


def test_the_third_of_six_values_is_the_cost():
    outcomes = []
    for env in (Outlying(), Outlying(six_values=True)):
        env.reset(seed=0)
        outcomes.append(calls.step(env, np.ones(2))[1:])
    assert outcomes[0] == outcomes[1]
    (limited := gymnasium.wrappers.TimeLimit(env, 5)).reset()
    with pytest.raises(UserError, match="move it to info"):
        calls.step(limited, np.ones(2))
