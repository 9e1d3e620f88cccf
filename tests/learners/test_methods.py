"""The published methods in experiments/methods, which stand for a user's own."""

import ast
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from tiny_runs import finish, progress
from toys import Scripted, plane

import hrl_rollout
from hrl_rollout import RolloutWorker, Trainer, load_config

FOLDER = Path(__file__).parents[2] / "experiments" / "methods"
each_method = pytest.mark.parametrize("path", sorted(FOLDER.glob("*.py")), ids=lambda path: path.stem)


# HRAC's own task is a maze, which takes too long. Here its child is scripted.
ON_THE_PLANE = {
    "env": {"id": "toys:Plane-v0", "kwargs": {"terminates": True}},
    "stop_at_success": None,
    "workers": 1,
    "levels.0.options": {"hidden": [32], "subgoal_reach": [4, 4]},
    "levels.0.learner": {"name": "hrac:Hrac", "batch_size": 64, "learning_rate": 3e-3, "gamma": 0.5, "tau": 0.1},
    "levels.0.learner.options": {"cells": 6, "penalty": 1},
    "levels.1": {"policy": "toys:Straight", "horizon": 3},
}


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)


@each_method
def test_it_is_short_and_imports_only_public_names(path):
    assert len(path.read_text().splitlines()) < 100
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = {alias.name for alias in node.names}
            ours = getattr(node, "module", None) == "hrl_rollout"
            assert names <= (set(hrl_rollout.__all__) if ours else {"numpy"})
        assert not getattr(node, "attr", "").removeprefix("_replace").startswith("_")  # public in a named tuple


@each_method
def test_it_learns_and_resumes_exactly(path, tmp_path):
    short = {"total_steps": 1600, "steps_per_iteration": 1500, "evaluation.every": 2}
    short |= ON_THE_PLANE if path.stem == "hrac" else {}
    with Trainer(load_config(path.with_suffix(".yaml"), short), tmp_path / "whole") as trainer:
        trainer.train()
        shutil.copytree(tmp_path / "whole", tmp_path / "resumed", ignore=shutil.ignore_patterns("*lock"))
        assert trainer.train()["metrics"]["test/success_rate"] >= 0.6  # chance gives under 0.05
    finish(Trainer.resume(tmp_path / "resumed"))
    assert progress(tmp_path / "resumed") == progress(tmp_path / "whole")


def test_the_seeds_replay_keeps_one_goal_across_a_step_and_does_not_mask_hindsight():
    def drawn(relabel):
        changes = {"env.id": "toys:Plane-v0", "total_steps": 200, "levels.0.replay.relabel": relabel}
        with Trainer(
            load_config(FOLDER / "seed_masks.yaml", changes | {"levels.0.learner.updates_per_step": 1e-6})
        ) as trainer:
            trainer.train()
        replay = trainer.loop.levels[0].replay.view
        rows, goals, _ = replay.draw(1, 200, np.random.default_rng(0))
        return replay, rows, goals, replay.transitions(rows, goals)

    replay, rows, _, seen = drawn({"seed_masks:AsSeen": 1})
    mask = replay.get("mask", rows)
    assert not mask.all() and (seen.goal == seen.next_goal).all()
    assert (seen.goal[mask] == replay.get("goal", rows)[mask]).all()
    assert (seen.goal[~mask] == replay.goal_space.project(seen.state)[~mask]).all()
    *_, goals, seen = drawn({"future": 1})
    assert (seen.goal == goals).all() and (seen.next_goal == goals).all()


def test_hracs_cells_are_adjacent_if_one_attempt_was_in_both():
    """Four cells of width 2 from −4. One attempt goes from −3 to −1, and the next, cut short, from there to 1."""
    changes = {"env.kwargs": {"size": 1}, "levels.0.options.subgoal_reach": [4], "levels.0.learner.options.cells": 4}
    changes |= {"levels.1.goal": {"low": [-4], "high": [4]}}
    with Trainer(load_config(FOLDER / "hrac.yaml", ON_THE_PLANE | changes)) as trainer:
        parent = trainer.loop.levels[0]
    policy = Scripted([9, 9], Scripted([1, 0.5, 0.5, 1, 1], horizon=3))
    parent.replay.add(*RolloutWorker(plane(5, size=1, start=[-3], goal=[20]), policy).generate_rollouts())
    rng = np.random.default_rng(0)
    rows = parent.learner.sample_replay(parent.replay.view, 1, 200, rng)
    batch = parent.learner.prepare(rows, rng)
    pairs = np.unique(np.column_stack([4 * batch["one"][0], 4 * batch["other"][0], batch["adjacent"][0]]), axis=0)
    assert pairs.tolist() == [[one, other, abs(one - other) < 4] for one in (-3, -1, 1) for other in (-3, -1, 1)]
    assert (rows.action == 9).all()


def test_hracs_contrastive_loss_by_hand():
    from hrac import contrastive_loss

    distance, adjacent = np.float32([[0.5, 1.5, 1, 2], [1, 1, 0, 0]])
    assert float(contrastive_loss(distance, adjacent)) == pytest.approx((0 + 0.5 + 0.2 + 0) / 4)


def test_work_by_hand():
    from energy import work

    x = np.array([0, 0, 0.02, 0.02, 0.10])  # rest, 0.5 m/s, rest, and 2 m/s, whose 2 J/kg is clipped
    assert work(np.stack([x, 0 * x, 0 * x], 1)[None]) == pytest.approx([0.125 + 0.5])


def test_the_metric_residual_value_by_hand():
    from metric_residual import MetricResidual

    ends = {"here": np.float32([[1, -7]]), "there": np.float32([[0, 0]])}
    seen = SimpleNamespace(state=None, joint=None)
    (value,) = MetricResidual().value(lambda name, x, *_: ends.get(name, x), seen, None)
    assert float(value) == pytest.approx(-(5 + 1))


def test_the_lambda_return_by_hand():
    from lambda_returns import LambdaReturns

    learner = SimpleNamespace(context=SimpleNamespace(value_range=(-10, 0)), next_value=lambda w, t, seen, b: seen)
    batch = {"rewards": -np.ones((2, 2), np.float32), "discounts": np.float32([[0.5, 0.5], [0, 0.5]])}
    batch |= {"later": [np.float32([-4, -4]), np.float32([-2, -2])], "weight": np.float32([[0.75, 0.25]] * 2)}
    # One step gives −1 − 2, and two −1 − 0.5 − 0.5. The second row ends at its first step.
    np.testing.assert_allclose(LambdaReturns.target(learner, None, None, batch), [0.75 * -3 + 0.25 * -2, -1])
