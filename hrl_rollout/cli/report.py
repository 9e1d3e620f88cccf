"""`report`."""

from pathlib import Path
from typing import Annotated

import typer

from hrl_rollout.core.errors import UserError


def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Runs, or folders with runs under them.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The HTML page to write.")] = Path("report.html"),
    threshold: Annotated[float, typer.Option(metavar="SHARE", help="Count the steps to this test success.")] = 0.9,
) -> None:
    """Compare runs on one page, grouped by the settings that differ."""
    if not 0 <= threshold <= 1:
        raise UserError(f"--threshold is a success rate from 0 to 1, such as 0.9, and not {threshold:g}.")
    from hrl_rollout.analysis.report import write_report

    beside = write_report(folders, out, threshold)
    print(f"Wrote {out}. Its plots (SVG, PDF) and tables (CSV) are also in {beside}.")
