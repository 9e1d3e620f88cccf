"""The shipped claims, and the pages that are written from their results."""

from exam import ROOT
from exam.claims import Paper
from exam.pages import FIGURE, Pages
from exam.results import Results
from hrl_rollout.config.reading import parse_overrides, presets

RESULTS = Results(Paper(ROOT / "exam/claims.yaml"), ROOT / "exam/results")
CLAIMS = RESULTS.paper.claims


def test_the_readme_and_the_results_page_show_the_exams_figures():
    for path, text in Pages(RESULTS).texts(ROOT).items():
        assert path.read_text(encoding="utf-8") == text, "Run: python -m exam --write"
    studied = [CLAIMS[name] for lines in RESULTS.paper.mask_study.values() for name in lines.values()]
    assert (ROOT / "docs" / FIGURE).exists() == any(run.tests for each in studied for run in RESULTS.of(each).values())


def test_every_preset_has_a_claim():
    assert presets().keys() - {claim.arguments(0)[1] for claim in CLAIMS.values()} == set(), "Add to exam/claims.yaml"


def test_every_command_has_readable_overrides_and_fresh_seeds():
    for claim in CLAIMS.values():
        parse_overrides(claim.arguments(0)[2:-4])
        assert {*claim.seeds} <= {200, 201, 202} or {*claim.seeds} == {210, 211, 212}
