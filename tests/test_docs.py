"""The manual's code runs, its links lead somewhere, and its references match the code."""

import re
import runpy
import sys
from pathlib import Path
from types import ModuleType

import pytest

from hrl_rollout.training.results import RESULT_KEYS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_python_blocks_run(page, tmp_path, monkeypatch):
    module = ModuleType("manual")
    monkeypatch.setitem(sys.modules, "manual", module)
    monkeypatch.chdir(tmp_path)
    for block in blocks(page):
        exec(compile(block, page, "exec"), vars(module))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_config_reference_is_current_and_describes_every_key():
    reference = runpy.run_path(ROOT / "docs/write_config_reference.py")["reference"]()
    assert (ROOT / "docs/config.md").read_text() == reference, "Run: python docs/write_config_reference.py"
    assert re.findall(r"^\| `(\S+)` .*\|  \|$", reference, re.MULTILINE) == []


def test_the_metric_reference_has_every_result_key():
    text = (ROOT / "docs/metrics.md").read_text()
    assert [key for key in RESULT_KEYS if f"`{key}`" not in text] == []
