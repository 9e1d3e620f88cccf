import importlib
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[3] / "experiments" / "planner_domain"


@pytest.fixture
def locked_room(monkeypatch):
    """The example's module, importable by name as it is from its own folder."""
    monkeypatch.syspath_prepend(EXAMPLE)
    return importlib.import_module("locked_room")


@pytest.fixture(scope="session")
def _answers():
    return {}


@pytest.fixture
def remembered_plans(monkeypatch, _answers):
    """Ask Fast Downward each question once for all the tests that build many planners."""
    from hrl_rollout.policies.planning.solver import Solver

    solve = Solver.solve

    def recall(solver, *question):
        if question not in _answers:
            _answers[question] = solve(solver, *question)
        return _answers[question]

    monkeypatch.setattr(Solver, "solve", recall)
