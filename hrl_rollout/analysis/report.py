"""One self-contained page, with its plots and tables also as files beside it."""

import base64
import math
from collections.abc import Sequence
from pathlib import Path

import jinja2

from hrl_rollout.analysis.groups import UNSET, Group, differing_keys, group_runs
from hrl_rollout.analysis.plots import draw_plots
from hrl_rollout.analysis.runs import find_runs
from hrl_rollout.analysis.statistics import RESAMPLES
from hrl_rollout.analysis.tables import as_csv, group_row, run_row
from hrl_rollout.core.errors import UserError
from hrl_rollout.runs.folder import write_atomically, writing


def write_report(folders: Sequence[Path], out: Path, threshold: float = 0.9) -> Path:
    """Report on every run in or under `folders`. Returns the folder of the plots and tables."""
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise UserError(f"--out names the page to write, such as report.html, and not {out}.")
    groups = group_runs(find_runs(folders))
    summary = [group_row(group, threshold) for group in groups]
    runs = [run_row(group, run, threshold) for group in groups for run in group.runs]
    plots = draw_plots(groups, threshold)
    files = {"groups.csv": as_csv(summary), "runs.csv": as_csv(runs)}
    for plot in plots:
        files |= {f"{plot.name}.svg": plot.svg, f"{plot.name}.pdf": plot.pdf}

    beside = out.with_name(f"{out.stem}-files")
    page = _template().render(
        title=", ".join(folder.resolve().name for folder in folders[:4]) + (", …" if len(folders) > 4 else ""),
        groups=groups,
        summary=summary,
        runs=runs,
        warnings=_warnings(groups),
        sections={plot.section: [other for other in plots if other.section == plot.section] for plot in plots},
        differing=differing_keys([group.settings for group in groups]),
        unset=UNSET,
        threshold=threshold,
        resamples=RESAMPLES,
        beside=beside.name,
    )
    with writing(out, "Choose another --out."):
        for name, content in files.items():
            write_atomically(beside / name, content)
        write_atomically(out, page.encode(errors="replace"))
    return beside


def _warnings(groups: Sequence[Group]) -> dict[str, list[Path]]:
    """Each text, with the runs that have it."""
    folders: dict[str, list[Path]] = {}
    for run in (run for group in groups for run in group.runs):
        for text in run.warnings:
            folders.setdefault(text, []).append(run.path)
    return folders


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hrl_rollout.analysis", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters["shown"] = lambda value, style: format(value, style) if math.isfinite(value) else "–"
    environment.tests["known"] = math.isfinite
    return environment.get_template("report.html")
