"""The manual's code runs, its links lead somewhere, and its references match the code."""

import re
import runpy
import shlex
import sys
from pathlib import Path
from types import ModuleType

import pytest

import hrl_rollout
from hrl_rollout.training.results import RESULT_KEYS

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *MANUAL]


def blocks(page, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def links(page):
    """Each link within the repository, as its file and its anchor."""
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    return [((page.parent / target).resolve() if target else page, anchor) for target, anchor in found]


def anchors(page):
    """Of its headings, as GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_python_blocks_run(page, tmp_path, monkeypatch):
    module = ModuleType("manual")
    monkeypatch.setitem(sys.modules, "manual", module)
    monkeypatch.chdir(tmp_path)
    for block in blocks(page):
        exec(compile(block, page, "exec"), vars(module))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert [target for target, _ in links(page) if not target.exists()] == []
    assert [(target.name, anchor) for target, anchor in links(page) if anchor and anchor not in anchors(target)] == []


@pytest.mark.parametrize("name", ["README.md", "docs/index.md"])
def test_every_page_is_listed(name):
    assert set(MANUAL) - {target for target, _ in links(ROOT / name)} - {ROOT / name} == set()


def test_the_pages_that_the_code_names_exist():
    sources = [path.read_text() for path in (ROOT / "hrl_rollout").rglob("*.py")]
    named = {name for source in sources for name in re.findall(r"docs/([\w-]+\.md)", source)}
    assert named and named <= {page.name for page in MANUAL}


def test_the_manual_names_all_that_is_public():
    words = {word for page in MANUAL for word in re.findall(r"\w+", page.read_text())}
    assert set(hrl_rollout.__all__) - words == set()


@pytest.mark.parametrize("name", ["tutorial", "curricula", "runs", "serving", "skills"])
def test_the_configs_that_a_page_shows_are_valid(name, tmp_path):
    configs = [block for block in blocks(ROOT / f"docs/{name}.md", "yaml") if "levels:" in block]
    assert configs
    for config in configs:
        (path := tmp_path / "config.yaml").write_text(config)
        hrl_rollout.load_config(path)


def test_the_walker_is_reused_as_the_manual_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny = ["total_steps=40", "env.kwargs.max_episode_steps=20", "rollout_batch_size=1", "evaluation.episodes=1"]
    tiny += ["stop_at_success=null", "levels.0.learner=null", "levels.1.learner.name=tiny_runs:Drift"]
    (commands,) = blocks(ROOT / "docs/skills.md", "sh")
    walkers = []
    for _, _, preset, *overrides, _, out in map(shlex.split, commands.splitlines()):
        hrl_rollout.train(preset, [*overrides, *tiny, "levels.1.learner.updates_per_call=2"], out)
        walkers.append(hrl_rollout.load(out).policy.child_policy.weights["actor"].tolist())
    assert walkers == walkers[:1] * 3


def test_the_config_reference_is_current_and_describes_every_key():
    reference = runpy.run_path(str(ROOT / "docs/write_config_reference.py"))["reference"]()
    assert (ROOT / "docs/config.md").read_text() == reference, "Run: python docs/write_config_reference.py"
    assert re.findall(r"^\| `(\S+)` .*\|  \|$", reference, re.MULTILINE) == []


def test_the_metric_reference_has_every_result_key():
    text = (ROOT / "docs/metrics.md").read_text()
    assert [key for key in RESULT_KEYS if f"`{key}`" not in text] == []
