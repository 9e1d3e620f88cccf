"""`collect`, `export` and `report`, which each write files from finished runs."""

from pathlib import Path
from typing import Annotated

import typer

from hrl_rollout.cli.options import Episodes, Last, RunFolder, Seed
from hrl_rollout.core.errors import UserError


def collect(
    folder: RunFolder,
    out: Annotated[Path, typer.Option(metavar="PATH", help="OGBench's format if it ends in .npz, and else Minari's.")],
    overrides: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Other env.*.")] = None,
    episodes: Episodes = 100,
    seed: Seed = 0,
    noise: Annotated[
        float, typer.Option(min=0, metavar="X", help="Gaussian, on actions in [-1, 1]. If discrete, how often random.")
    ] = 0.0,
    last: Last = False,
) -> None:
    """Write a run's episodes as a dataset."""
    from hrl_rollout.api import calls

    steps, successes = calls.collect(folder, out, overrides or [], episodes=episodes, seed=seed, noise=noise, last=last)
    print(f"Wrote {out}. Episodes: {episodes:,}, of which {successes:,} succeeded. Steps: {steps:,}.")


def export(
    folder: RunFolder,
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="The model that gives actions.")] = Path("policy.onnx"),
    last: Last = False,
    policy: Annotated[str | None, typer.Option(metavar="ID", help="With several agents: whose policy.")] = None,
) -> None:
    """Write a run's best policy as ONNX: raw observations in, the simulator's actions out."""
    from hrl_rollout.api import calls

    files, action_repeat = calls.export(folder, out, last=last, policy=policy)
    print(f"Wrote {', '.join(map(str, files))}.")
    if action_repeat > 1:
        print(f"Hold each action for {action_repeat} simulator steps, as in training.")


def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Runs, or folders with runs under them.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The HTML page to write.")] = Path("report.html"),
    threshold: Annotated[float, typer.Option(metavar="SHARE", help="Count the steps to this test success.")] = 0.9,
    labels: Annotated[
        list[str] | None, typer.Option("--label", metavar="TEXT", help="One for each DIR, in the legend's order.")
    ] = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option("--metric", metavar="NAME[=WORDS]", help="Plot only these columns, with these words on the axis."),
    ] = None,
    size: Annotated[str, typer.Option(metavar="W[xH]", help="Of each figure, in inches, such as 3.25x2.2.")] = "5.4",
) -> None:
    """Compare runs on one page, grouped by the settings that differ."""
    try:
        sides = [float(side) for side in size.split("x", 1)]
    except ValueError:
        raise UserError(f"--size is a width in inches, or width x height as in 3.25x2.2, and not '{size}'.") from None
    if labels and len(labels) != len(folders):
        raise UserError(f"Give one --label for each folder, in their order: {len(folders)}, and not {len(labels)}.")
    from hrl_rollout.api import calls

    labelled: dict[str, list[Path]] = {}
    for label, folder in zip(labels or (), folders, strict=False):
        labelled.setdefault(label, []).append(folder)
    words = dict(metric.partition("=")[::2] for metric in metrics or ())
    beside = calls.report(labelled or folders, out, threshold=threshold, metrics=words, size=sides)
    print(f"Wrote {out}. Its plots (SVG, PDF, CSV) and tables (CSV) are also in {beside}.")
