"""A program written against a released version's manual runs on every later one."""

import os
import sys
from pathlib import Path
from types import ModuleType

from processes import run
from test_docs import PAGES, blocks

PROGRAM = Path(__file__).parent / "fixtures" / "program-0.1.0"
MANUAL = PROGRAM.with_name("manual-0.2.0")


def test_the_program_for_0_1_0_runs(tmp_path):
    path = os.pathsep.join([str(PROGRAM), os.environ["PYTHONPATH"]])
    status, output = run([sys.executable, PROGRAM / "program.py"], tmp_path, PYTHONPATH=path, COLUMNS="200")
    assert status == 0, output
    assert output.endswith("All ran.\n")


def test_the_examples_of_0_2_0_run(tmp_path, monkeypatch):
    """`test_docs.py` runs those that the manual still has. A block may need the earlier ones of its page."""
    current = {block for page in PAGES for block in blocks(page)}
    pages = sorted(MANUAL.glob("*.md"))
    assert len(pages) == 11
    for page in pages:
        examples = blocks(page)
        while examples and examples[-1] in current:
            examples.pop()
        monkeypatch.setitem(sys.modules, "manual", module := ModuleType("manual"))
        (tmp_path / page.stem).mkdir()
        monkeypatch.chdir(tmp_path / page.stem)
        for example in examples:
            exec(compile(example, page, "exec"), vars(module))
