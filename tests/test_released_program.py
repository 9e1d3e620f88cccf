"""A program written against a released version's manual runs on every later one."""

import os
import sys
from pathlib import Path

from processes import run

PROGRAM = Path(__file__).parent / "fixtures" / "program-0.1.0"


def test_the_program_for_0_1_0_runs(tmp_path):
    path = os.pathsep.join([str(PROGRAM), os.environ["PYTHONPATH"]])
    status, output = run([sys.executable, PROGRAM / "program.py"], tmp_path, PYTHONPATH=path, COLUMNS="200")
    assert status == 0, output
    assert output.endswith("All ran.\n")
