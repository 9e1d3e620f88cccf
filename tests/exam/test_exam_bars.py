"""The exam's bars and tables, against results that are made up here."""

import pytest

from exam.__main__ import complaints
from exam.bars import checks
from exam.claims import Paper
from exam.figure import draw_mask_study
from exam.pages import Pages
from exam.results import Result, Results, package_digest
from hrl_rollout.config.yaml_text import dump_yaml
from hrl_rollout.core.errors import UserError

PACKAGE = package_digest()


def paper(folder, claims, **more):
    section = {"title": "Toys", "each": {"train": "her", "to_90": True}, "claims": claims}
    (folder / "claims.yaml").write_text(dump_yaml({"sections": {"toys": section}} | more))
    return Results(Paper(folder / "claims.yaml"), folder / "results")


def ran(steps=1000, best=0.95, last=None, cost=0.0, **more):
    """A run whose last test, of 100 episodes, scored `best`. A test of 16 before it was lucky."""
    scores = {"best": best, "last": best if last is None else last}
    scores = {name: {"success": success, "cost": cost, "episode_steps": 50} for name, success in scores.items()}
    return scores | {"steps": steps, "tests": [(1, 1.0, 16), (steps, best, 100)], "commit": "aaaaaaa"} | more


def enter(results, name, *runs):
    claim = results.paper.claims[name]
    for seed, run in zip(claim.seeds, runs, strict=False):
        results.save(claim, seed, Result(command=claim.command(seed), key=results.key(claim, seed, PACKAGE), **run))


def verdicts(results, name):
    return [check.met for check in checks(results.paper.claims[name], results)]


@pytest.mark.parametrize(
    ("bar", "runs", "met"),
    [
        ({"steps": 100}, [ran(50), ran(100), ran(200)], True),
        ({"steps": 100}, [ran(50), ran(101), ran(101)], False),
        ({"steps": 100}, [ran(50), ran(50), ran(201)], False),
        ({"steps": 100}, [ran(50), ran(50), ran(50, best=0.89)], False),
        ({"success": 0.9}, [ran(best=0.9), ran()], True),
        ({"success": 0.9}, [ran(), ran(last=0.89)], False),
        ({"under": 0.75}, [ran(best=0.74)], True),
        ({"under": 0.75}, [ran(best=0.1), ran(best=0.1, last=0.75)], False),
        ({"cost": 0.3}, [ran(cost=0.3)], True),
        ({"cost": 0.3}, [ran(), ran(cost=0.31)], False),
        ({"least_cost": 3}, [ran(cost=7), ran(cost=2)], False),
        ({"episode_steps": 50}, [ran()], True),
        ({"episode_steps": 49}, [ran()], False),
        ({"cpu_minutes": 2}, [ran(cpu_s=120)], True),
        ({"cpu_minutes": 2}, [ran(), ran(cpu_s=121)], False),
        ({"memory_gb": 2}, [ran(memory_mb=2000)], True),
        ({"memory_gb": 2}, [ran(), ran(memory_mb=2001)], False),
        ({}, [ran(), ran(error="It broke.")], False),
    ],
)
def test_a_bar(bar, runs, met, tmp_path):
    results = paper(tmp_path, {"own": {"bar": bar}})
    enter(results, "own", *runs)
    assert verdicts(results, "own") == [met]


@pytest.mark.parametrize(
    ("against", "own", "other", "met"),
    [
        ({}, ran(100), ran(200), True),
        ({}, ran(101), ran(200), False),
        ({}, ran(100), ran(200, best=0), True),
        ({}, ran(150), ran(200, best=0), False),
        ({"or_under": 0.5}, ran(150), ran(200, best=0.4), True),
        ({"or_under": 0.5}, ran(150), ran(200, best=0.6), False),
        ({"or_under": 0.5}, ran(150), ran(100, best=0), False),  # the other had too few steps to tell
        ({"or_under": 0.5}, ran(10, best=0), ran(200, best=0), False),
        ({"reused_share": 0.5}, ran(60), ran(200), True),
        ({"reused_share": 0.5}, ran(61), ran(200), False),
        ({}, ran(100), ran(200, best=0, error="It broke."), None),
    ],
)
def test_one_claim_against_another(against, own, other, met, tmp_path):
    reusing = {"train": "her x=runs/exam/child/seed-{seed}", "bar": {"against": {"claim": "other", "ratio": 0.5}}}
    reusing["bar"]["against"] |= against
    results = paper(tmp_path, {"child": {}, "own": reusing, "other": {}})
    for name, run in {"child": ran(80), "own": own, "other": other}.items():
        enter(results, name, run)
    assert verdicts(results, "own") == [met]


def test_a_result_lapses_with_the_package_the_command_or_the_run_that_it_reuses(tmp_path):
    claims = {"child": {}, "own": {"train": "her x=runs/exam/child/seed-{seed}"}}
    results = paper(tmp_path, claims)
    enter(results, "own", ran())
    assert results.is_current(own := results.paper.claims["own"], 200, PACKAGE)
    assert not results.is_current(own, 200, "other code")
    assert not paper(tmp_path, claims | {"child": {"budget": 5}}).is_current(own, 200, PACKAGE)
    assert results.of(own.model_copy(update={"budget": 5})) == {}


def test_a_partial_exam_shows_failures_other_commits_and_what_was_not_run(tmp_path):
    claims = {"good": {"bar": {"success": 0.9}, "headline": True}, "bad": {"bar": {"steps": 500}}, "later": {}}
    results = paper(tmp_path, claims, mask_study={"Toy": {"Masks": "good", "None": "later"}})
    enter(results, "good", ran(20_400, cpu_s=30), ran(1500, last=0.91, cpu_s=90), ran(cpu_s=600))
    enter(results, "bad", ran(best=0.2, commit="bbbbbbb"))
    (tmp_path / "docs").mkdir()
    for name, block in {"README.md": "headlines", "docs/results.md": "tables"}.items():
        (tmp_path / name).write_text(f"Before\n<!-- exam: {block} -->\nOld\n<!-- /exam -->\nAfter")
    readme, page = Pages(results).texts(tmp_path).values()

    assert "| `her` | 95, 95 (91), 95 | 20, 1.5, 1 | 1.5 | Met: 90% |" in page
    assert "| `her` (seed 200 only; commit bbbbbbb) | 20 | over 1 | 0.0 | **Missed**: 500 steps |" in page
    assert "2 of the exam's 3 claims have been run, 1 of them on only some of their seeds, and 1 missed a bar." in page
    assert "commit aaaaaaa" in page and page.endswith("- Toys: `later`.\n\n<!-- /exam -->\nAfter")
    assert "| 20, 1.5, 1 | 1.5 |\n\n![" in readme and "Old" not in readme
    assert list(complaints(results.paper.select(["good"]), results)) == []
    assert list(complaints(results.paper.select(["toys"]), results)) == [
        "Missed: bad, 500 steps.",
        "Not run on this code, or not on every seed: bad, later.",
    ]
    draw_mask_study(results, tmp_path / "study.svg")
    assert ">Masks<" in (svg := (tmp_path / "study.svg").read_text()) and ">None<" not in svg


@pytest.mark.parametrize(
    ("claim", "words"),
    [
        ({"bar": {"succes": 1}}, "unknown key 'succes'"),
        ({"bar": {"steps": 1}, "to_90": False}, "needs `to_90: true`"),
        ({"bar": {"against": {"claim": "nobody", "ratio": 1}}}, "no claim 'nobody'"),
        ({"needs": "rare"}, "under `installs`"),
    ],
)
def test_a_faulty_claim_is_refused(claim, words, tmp_path):
    with pytest.raises(UserError, match=words):
        paper(tmp_path, {"own": claim})
