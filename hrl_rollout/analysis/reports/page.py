"""One self-contained page, with its plots and tables also as files beside it."""

import base64
import math
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

import jinja2

from hrl_rollout.analysis.reports.canvas import Canvas
from hrl_rollout.analysis.reports.groups import UNSET, Group, differing_keys, group_runs, labelled_group
from hrl_rollout.analysis.reports.plots import draw_plots
from hrl_rollout.analysis.reports.tables import as_csv, group_row, run_row
from hrl_rollout.analysis.runs import find_runs
from hrl_rollout.analysis.statistics import RESAMPLES
from hrl_rollout.core.errors import Listener, UserError, listening
from hrl_rollout.runs.folder import write_atomically, writing
from hrl_rollout.runs.scores import percents


def write_report(
    sources: Mapping[str | None, Sequence[Path]],
    out: Path,
    threshold: float,
    metrics: Mapping[str, str],
    canvas: Canvas,
) -> Path:
    """`sources` has folders by label. Runs without one are grouped by their settings. Returns the plots' folder."""
    if not (folders := list(chain(*sources.values()))):
        raise UserError("There are no runs to report on. Give at least one folder.")
    if not 0 <= threshold <= 1:
        raise UserError(f"--threshold is a success rate from 0 to 1, such as 0.9, and not {threshold:g}.")
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise UserError(f"--out names the page to write, such as report.html, and not {out}.")
    with listening(listener := Listener()):
        groups = [labelled_group(label, find_runs(its)) for label, its in sources.items() if label is not None and its]
        groups += group_runs(find_runs(sources.get(None, ())))
    summary = [group_row(group, threshold) for group in groups]
    runs = [run_row(group, run, threshold) for group in groups for run in group.runs]
    plots = draw_plots(groups, threshold, metrics, canvas)
    files = {"groups.csv": as_csv(summary), "runs.csv": as_csv(runs)}
    for plot in plots:
        files |= {f"{plot.name}.{suffix}": content for suffix, content in plot.files.items()}

    beside = out.with_name(f"{out.stem}-files")
    page = _template().render(
        title=", ".join(folder.resolve().name for folder in folders[:4]) + (", …" if len(folders) > 4 else ""),
        groups=groups,
        summary=summary,
        runs=runs,
        warnings={text: [] for text in listener.heard} | _warnings(groups),
        sections={plot.section: [other for other in plots if other.section == plot.section] for plot in plots},
        differing=differing_keys([group.settings for group in groups]),
        budgeted=sorted({key for group in groups for run in group.runs for key in run.spending}),
        unset=UNSET,
        percents=percents,
        offline=any(run.axis == "updates" for group in groups for run in group.runs),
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
        loader=jinja2.PackageLoader("hrl_rollout.analysis.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters["shown"] = lambda value, style: format(value, style) if math.isfinite(value) else "–"
    environment.tests["known"] = math.isfinite
    return environment.get_template("page.html")
