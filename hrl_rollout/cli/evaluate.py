"""`evaluate`."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from hrl_rollout.cli.options import Episodes, Last, RunFolder, Seed
from hrl_rollout.core.errors import UserError


def evaluate(
    folder: RunFolder,
    overrides: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Other env.* or obs_noise_coeff.")
    ] = None,
    episodes: Episodes = 100,
    seed: Seed = 0,
    last: Last = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object with every test metric.")] = False,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Also score by distance, goal.N, start.N, or a key of reset's info."),
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the episodes themselves, as .jsonl.")] = None,
    video: Annotated[Path | None, typer.Option(metavar="FILE", help="Film the first episodes: GIF or MP4.")] = None,
    render: Annotated[bool, typer.Option("--render", help="Show the same live, in a window.")] = False,
    shown: Annotated[int, typer.Option(min=1, metavar="N", help="How many of the episodes to film or show.")] = 3,
    top_down: Annotated[bool, typer.Option("--top-down", help="Film the goals' plot, which needs no OpenGL.")] = False,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="That plot as a still: PNG, SVG or PDF.")] = None,
    graph: Annotated[bool, typer.Option(help="Plot each level's Q beside the picture.")] = True,
) -> None:
    """Score a run's best policy on fresh episodes, without exploration or mask."""
    changes = overrides or []
    if save and (save.suffix != ".jsonl" or save.is_dir()):
        raise UserError(f"--save names a file that ends in .jsonl, and not {save}.")
    if video or render or plot:
        from hrl_rollout.analysis.pictures import filming
        from hrl_rollout.analysis.pictures.playback import Playback

        filming.check_outputs(video, plot, render)
        if video or render:
            with closing(Playback(folder, not top_down, seed, last, changes)) as playback:
                filming.film(playback, video, render, min(shown, episodes), graph)
        if plot:
            with closing(Playback(folder, False, seed, last, changes)) as playback:
                filming.plot_episode(playback, plot, graph)
        for path in filter(None, (video, plot)):
            print(f"Wrote {path}.", file=sys.stderr if as_json else sys.stdout, flush=True)

    from hrl_rollout.api import calls

    with _saving(save) if save else nullcontext(False) as details:
        scores = calls.evaluate(folder, changes, episodes=episodes, seed=seed, last=last, by=by or (), details=details)
    print(json.dumps(scores) if as_json else _in_words(scores, last), flush=True)


@contextmanager
def _saving(path: Path) -> Iterator[Callable[[dict[str, Any]], object]]:
    from hrl_rollout.runs.folder import replacing, writing

    with ExitStack() as stack:
        with writing(path, "Choose another --save."):
            file = stack.enter_context(replacing(path))
        yield lambda record: file.write(json.dumps(record, default=lambda array: array.tolist()).encode() + b"\n")


def _in_words(scores: dict[str, Any], last: bool) -> str:
    from hrl_rollout.runs.scores import percents
    from hrl_rollout.runs.spending import spending_in_words

    def shown(score: dict[str, float]) -> list[str]:
        return percents(score["success_rate"], score["success_low"], score["success_high"])

    rate, low, high = shown(scores)
    lines = [
        f"Success {rate} over {scores['episodes']} episodes; mean return {scores['test/return']:.4g}.",
        f"The 95% interval is {low} to {high}. This is the run's {'last' if last else 'best'} checkpoint.",
    ]
    if "budgets" in scores:
        lines.append(f"It spent {spending_in_words(scores['budgets'])}.")
    for name, part in scores.get("parts", {}).items():
        rate, low, high = shown(part)
        lines.append(f"  {name}: {rate} of {part['episodes']} ({low} to {high})")
    return "\n".join(lines)
