"""Pictures of a saved run: as a still, as a video, or live in a window."""

import importlib.util
import math
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import imageio.v2 as imageio
import matplotlib
from matplotlib.backends.registry import BackendFilter, backend_registry
from PIL import Image

from hrl_rollout.analysis.pictures.picture import Picture
from hrl_rollout.analysis.pictures.playback import Moment, Playback
from hrl_rollout.config.reading import Overrides
from hrl_rollout.core.errors import UserError, missing_extra
from hrl_rollout.core.types import Array
from hrl_rollout.runs.folder import write_atomically, writing

FPS = 20
_MOST_FRAMES = 300  # per episode of full length; a longer one plays faster
_SLOW_FPS = 4  # for tasks that say nothing of their speed and end within a few steps
_PAUSE_S = 0.75  # on an episode's last frame

Sink = Callable[[Array], None]
"""Takes frames, FPS to the second."""


def check_outputs(video: Path | None, plot: Path | None, live: bool) -> None:
    """Refuse what cannot be made, before any time is spent."""
    for option, path, kinds in (("--video", video, (".gif", ".mp4")), ("--plot", plot, (".png", ".svg", ".pdf"))):
        if path and (path.suffix.lower() not in kinds or path.is_dir()):
            raise UserError(f"{option} names a file that ends in {' or '.join(kinds)}, and not {path}.")
        if path and (blocker := next((parent for parent in path.parents if parent.is_file()), None)):
            raise UserError(f"{blocker} is a file, so {option} cannot write under it. Choose another place.")
    if video and video.suffix.lower() == ".mp4" and not importlib.util.find_spec("imageio_ffmpeg"):
        raise missing_extra("Unlike a GIF, an MP4", "video")
    if live and not _has_windows():
        raise UserError(
            "--render needs a display, and a window toolkit for Matplotlib such as the system package python3-tk. "
            "Without a display, use --video FILE: for MuJoCo's scenes, install libosmesa6 and set MUJOCO_GL=osmesa."
        )


def plot_episode(run: Path, path: Path, seed: int, graph: bool, last: bool = False, overrides: Overrides = ()) -> None:
    """The first episode, seen in goal space."""
    with closing(Playback(run, scene=False, last=last, overrides=overrides)) as playback, _written(path) as draft:
        moments = list(playback.episode(seed, 0))
        Picture(playback, moments[0], graph).save(draft, moments)


def film(
    run: Path,
    video: Path | None,
    live: bool,
    episodes: int,
    seed: int,
    graph: bool,
    scene: bool,
    last: bool = False,
    overrides: Overrides = (),
) -> None:
    with ExitStack() as stack:
        playback = stack.enter_context(closing(Playback(run, scene, last, overrides)))
        sinks = [stack.enter_context(_window())] if live else []
        if video:
            writer = _gif if video.suffix.lower() == ".gif" else _mp4
            sinks.append(stack.enter_context(writer(stack.enter_context(_written(video)))))
        for frame in _frames(playback, episodes, seed, graph):
            for sink in sinks:
                sink(frame)


def _frames(playback: Playback, episodes: int, seed: int, graph: bool) -> Iterator[Array]:
    """In real time, as far as whole numbers of steps per frame, or of frames per step, allow."""
    limit = playback.task.episode_steps or 0
    steps_per_second = playback.env.metadata.get("render_fps") or (FPS if limit >= 2 * FPS else _SLOW_FPS)
    stride = max(1, round(steps_per_second / FPS), math.ceil(limit / _MOST_FRAMES))
    repeats = max(1, round(FPS / steps_per_second)) if stride == 1 else 1
    picture = None
    for number in range(episodes):
        moments: list[Moment] = []
        for moment in playback.episode(seed, number):
            moments.append(moment)
            picture = picture or Picture(playback, moment, graph)
            if moment.success is not None:
                yield from [picture.frame(number, moments)] * round(_PAUSE_S * FPS)
            elif moment.step % stride == 0:
                yield from [picture.frame(number, moments)] * repeats


@contextmanager
def _written(path: Path) -> Iterator[Path]:
    """Yields a draft, which replaces `path` only once it is whole."""
    with tempfile.TemporaryDirectory() as folder:
        yield (draft := Path(folder) / f"draft{path.suffix.lower()}")
        with writing(path, "Choose another place."):
            write_atomically(path, draft.read_bytes())


@contextmanager
def _gif(path: Path) -> Iterator[Sink]:
    """All frames share the first one's palette, so that the file holds only the pixels that change."""
    frames: list[Image.Image] = []

    def add(frame: Array) -> None:
        image = Image.fromarray(frame)
        palette = frames[0] if frames else image.quantize(255, Image.Quantize.MAXCOVERAGE)
        frames.append(image.quantize(palette=palette, dither=Image.Dither.NONE))

    yield add
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=1000 // FPS, loop=0)


@contextmanager
def _mp4(path: Path) -> Iterator[Sink]:
    with closing(imageio.get_writer(path, fps=FPS, quality=7)) as writer:
        yield writer.append_data


@contextmanager
def _window() -> Iterator[Sink]:
    from matplotlib import pyplot

    figure = pyplot.figure("hrl-rollout")
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()

    def show(frame: Array) -> None:
        if not pyplot.fignum_exists("hrl-rollout"):  # closed by the viewer
            return
        if axes.images:
            axes.images[0].set_data(frame)
        else:
            figure.set_size_inches(frame.shape[1] / figure.dpi, frame.shape[0] / figure.dpi)
            axes.imshow(frame)
        pyplot.pause(0.2 / FPS)  # drawing takes the rest of the time

    try:
        yield show
    finally:
        pyplot.close(figure)


def _has_windows() -> bool:
    without = backend_registry.list_builtin(BackendFilter.NON_INTERACTIVE)  # type: ignore[no-untyped-call]
    return matplotlib.get_backend().lower() not in without
