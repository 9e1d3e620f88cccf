import csv
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hrl_rollout
from hrl_rollout import PlannerPolicy, RolloutWorker
from hrl_rollout.core.errors import UserError
from hrl_rollout.policies.planning.classifier import PredicateClassifier
from hrl_rollout.policies.planning.planner import PlanCache

DOMAIN = "locked_room:LockedRoomDomain"


def worker_for(example, child=None, **options):
    planner = PlannerPolicy(child or example.Beeline(horizon=20), **{"domain": DOMAIN} | options)
    return RolloutWorker(example.make_env, planner, rollout_batch_size=4)


def test_the_example_needs_its_planner(locked_room, remembered_plans, capsys):
    runpy.run_path(locked_room.__file__, run_name="__main__")
    alone, planned = (int(line.split()[-1][:-1]) for line in capsys.readouterr().out.splitlines())
    assert alone < 50
    assert planned == 100


def test_planning_is_silent_and_needs_no_working_directory(locked_room, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "output.sas").write_text("another process's")  # where Fast Downward writes by default
    facts = frozenset([("in", "east"), ("goal-in", "east")])
    assert worker_for(locked_room).policy.plan_cache(facts, frozenset([("arrived",)])) == (("arrive", "east"),)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"output.sas": "another process's"}
    assert capfd.readouterr() == ("", "")


def test_subgoal_succ_is_the_share_of_the_first_plan(locked_room, remembered_plans):
    worker = worker_for(locked_room, horizon=1)
    rollouts = worker.generate_rollouts(8)
    worker.policy.observe(rollouts)
    first_plans = np.where(rollouts[0]["obs"][:, 2] < 1, 5, 3)  # a key in the west room adds two walks
    assert rollouts[0]["steps_left"].tolist() == first_plans.tolist()
    done = np.where((first_plans == 5) & (rollouts[0]["new_obs"][:, 4] > 0), 2, 1)  # a walk may pass over the key
    assert worker.policy.metrics()["subgoal_succ"] == pytest.approx(np.mean(done / first_plans))


def test_unchanged_predicates_are_not_looked_up_again(locked_room, remembered_plans):
    class Idle(hrl_rollout.Policy):
        def act(self, situation):
            return hrl_rollout.Decision(np.zeros_like(situation.goal))

    worker = worker_for(locked_room, Idle(horizon=20))
    assert worker.generate_rollouts(1)[0].rows == 5
    assert (worker.policy.plan_cache.hits, worker.policy.plan_cache.misses) == (0, 1)


def test_without_a_plan_the_child_gets_the_goal(locked_room, monkeypatch):
    monkeypatch.setattr(locked_room.LockedRoomDomain, "facts", lambda *_: [("in", "hall")])
    worker = worker_for(locked_room)
    rollouts = worker.generate_rollouts()
    worker.policy.observe(rollouts)
    np.testing.assert_array_equal(rollouts[0]["actions"], rollouts[0]["goal"])
    assert (worker.policy.metrics()["no_plan"], worker.policy.metrics()["subgoal_succ"]) == (1, 0)
    assert worker.policy.plan_cache.misses == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timeout": 1e-3}, "options.timeout"),
        ({"search": "astra()"}, "options.search"),
        ({"domain": "towr"}, "Did you mean 'tower'"),
        ({"domain": "hrl_rollout:Domain"}, "must define facts, wanted, subgoal, pddl"),
    ],
)
def test_bad_options(locked_room, options, message):
    with pytest.raises(UserError, match=message):
        worker_for(locked_room, **options).generate_rollouts()


@pytest.mark.parametrize(
    ("member", "value", "message"),
    [
        ("pddl", "missing.pddl", "Cannot read"),
        ("objects", lambda _: {"west": "rom"}, "Did you mean 'room'"),
        ("objects", lambda _: {"walk": "room"}, "Rename"),
        ("facts", lambda *_: [("inn", "hall")], "no predicate"),
        ("wanted", lambda *_: ["arrived"], "Give a tuple"),
        ("subgoal", lambda *_: np.zeros(3), "2 finite values"),
    ],
)
def test_a_mistaken_domain_class(locked_room, remembered_plans, monkeypatch, member, value, message):
    monkeypatch.setattr(locked_room.LockedRoomDomain, member, value)
    with pytest.raises(UserError, match=message):
        worker_for(locked_room).generate_rollouts()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(define (domain d) (:predicates (p))", "not a valid PDDL"),
        ("(define (domain d) (:predicates (p)) (:action a :parameters () :effect (q)))", "not a valid PDDL"),
        (
            "(define (domain d) (:functions (f)) (:action a :parameters () :precondition (> (f) 1) :effect (and)))",
            "Use classical PDDL",
        ),
    ],
)
def test_a_broken_domain_file(locked_room, monkeypatch, tmp_path, text, message):
    (path := tmp_path / "broken.pddl").write_text(text)
    monkeypatch.setattr(locked_room.LockedRoomDomain, "pddl", path)
    with pytest.raises(UserError, match=message):
        worker_for(locked_room)


def test_a_planner_needs_a_child_and_its_extra(locked_room, monkeypatch):
    with pytest.raises(UserError, match="a level below"):
        RolloutWorker(locked_room.make_env, PlannerPolicy(domain=DOMAIN))
    monkeypatch.delitem(sys.modules, "hrl_rollout.policies.planning.solver")
    monkeypatch.setitem(sys.modules, "up_fast_downward", None)
    with pytest.raises(UserError, match="'planning' extra"):
        worker_for(locked_room)


def test_configs_load_without_the_slow_libraries():
    code = (
        "import sys, hrl_rollout; [hrl_rollout.load_config(f'tower-2-{name}') for name in ('planner', 'mixed')];"
        "assert not {'unified_planning', 'tensorflow', 'mujoco'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_cache_drops_the_least_recently_used():
    asked = []
    cache = PlanCache(lambda facts, wanted: asked.append(facts), size=2)
    for facts in "abacab":
        cache(facts, "goal")
    assert (asked, len(cache), cache.hit_rate) == (list("abcb"), 2, pytest.approx(1 / 3))


def test_the_classifier_learns_predicates():
    rng = np.random.default_rng(0)
    classifier, correct = PredicateClassifier(3, 2, rng), []
    for _ in range(80):
        rows = rng.normal(5, 0.1, (300, 3)).astype(np.float32)
        truth = np.column_stack([rows[:, 0] > rows[:, 1], np.abs(rows[:, 2] - 5) < 0.1])
        correct.append((classifier.predict(rows) == truth).all(1).mean())
        classifier.fit(rows, truth)
    assert correct[0] < 0.6 < 0.9 < correct[-1]


@pytest.mark.parametrize("top", ["pddl", "mixed"])
def test_three_levels_resume_exactly_and_load(locked_room, remembered_plans, tmp_path, top):
    options = f"domain: '{DOMAIN}'" + (", sharpness: 1" if top == "mixed" else "")
    levels = (
        f"levels=[{{policy: {top}, learner: null, options: {{{options}}}}},"
        "{policy: actor-critic, learner: null, horizon: 3}, {policy: 'locked_room:Beeline', horizon: 4}]"
    )
    file = Path(locked_room.__file__).with_name("locked-room.yaml")
    config = hrl_rollout.load_config(file, [levels, "steps_per_iteration=400", "evaluation.episodes=2"])
    with hrl_rollout.Trainer(config, tmp_path / "whole") as trainer:
        trainer.train(), trainer.train()
    with hrl_rollout.Trainer(config, tmp_path / "parts") as trainer:
        trainer.train()
    with hrl_rollout.Trainer.resume(tmp_path / "parts") as trainer:
        trainer.train()
    whole, parts = (
        [
            {name: value for name, value in row.items() if name != "wall_s" and not name.startswith("time/")}
            for row in csv.DictReader((tmp_path / run / "progress.csv").read_text().splitlines())
        ]
        for run in ("whole", "parts")
    )
    assert whole == parts
    assert {"train/subgoal_succ", "train/rep_correct", "train_2/success_rate"} <= set(whole[1])

    agent, env = hrl_rollout.load(tmp_path / "whole"), locked_room.make_env()
    worker = RolloutWorker(locked_room.make_env, agent.policy, exploit=True)
    worker.begin(*worker.reset(np.zeros(1, int), [7])[::2], np.zeros(1, bool))
    worker.run(worker.step(np.zeros(1, int)))
    observation, _ = env.reset(seed=7)
    agent.reset(seed=7)
    for action in worker.drain()[2]["actions"]:
        np.testing.assert_array_equal(agent.act(observation), action)
        observation = env.step(action)[0]
