"""Pictures of a saved run: as a still, as a video, or live in a window."""

import importlib.util
import math
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

import imageio.v2 as imageio
import matplotlib
from matplotlib.backends.registry import BackendFilter, backend_registry
from PIL import Image

from hrl_rollout.analysis.pictures.picture import Picture
from hrl_rollout.analysis.pictures.playback import Moment, Playback
from hrl_rollout.core.errors import UserError, missing_extra
from hrl_rollout.core.types import Array
from hrl_rollout.runs.folder import write_atomically, writing

FPS = 20
_MOST_FRAMES = 300  # per episode of full length; a longer one plays faster
_SLOW_FPS = 4  # for tasks that say nothing of their speed and end within a few steps
_PAUSE_S = 0.75  # on an episode's last frame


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


def plot_episode(playback: Playback, path: Path, graph: bool) -> None:
    """The first episode, seen in goal space."""
    moments = list(playback.episode(0))
    with _draft(path) as draft:
        Picture(playback, moments[0], graph).save(draft, moments)


def film(playback: Playback, video: Path | None, live: bool, episodes: int, graph: bool) -> None:
    frames = _frames(playback, episodes, graph)
    if live:
        frames = _shown(frames)
    if video:
        with _draft(video) as draft:
            (_write_gif if draft.suffix == ".gif" else _write_mp4)(draft, frames)
    else:
        deque(frames, maxlen=0)


def _frames(playback: Playback, episodes: int, graph: bool) -> Iterator[Array]:
    """FPS to the second. In real time, as far as whole numbers of steps per frame, or of frames per step, allow."""
    limit = playback.task.episode_steps or 0
    steps_per_second = playback.env.metadata.get("render_fps") or (FPS if limit >= 2 * FPS else _SLOW_FPS)
    stride = max(1, round(steps_per_second / FPS), math.ceil(limit / _MOST_FRAMES))
    repeats = max(1, round(FPS / steps_per_second)) if stride == 1 else 1
    picture = None
    for number in range(episodes):
        moments: list[Moment] = []
        for moment in playback.episode(number):
            moments.append(moment)
            picture = picture or Picture(playback, moment, graph)
            if moment.success is not None:
                yield from [picture.frame(number, moments)] * round(_PAUSE_S * FPS)
            elif moment.step % stride == 0:
                yield from [picture.frame(number, moments)] * repeats


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    """Yields a draft, which replaces `path` only once it is whole."""
    with tempfile.TemporaryDirectory() as folder:
        yield (draft := Path(folder) / f"draft{path.suffix.lower()}")
        with writing(path, "Choose another place."):
            write_atomically(path, draft.read_bytes())


def _write_gif(path: Path, frames: Iterator[Array]) -> None:
    """All frames share the first one's palette, so that the file holds only the pixels that change."""
    images = map(Image.fromarray, frames)
    palette = (first := next(images)).quantize(255, Image.Quantize.MAXCOVERAGE)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in chain([first], images))
    first.save(path, save_all=True, append_images=rest, duration=1000 // FPS, loop=0)


def _write_mp4(path: Path, frames: Iterator[Array]) -> None:
    with closing(imageio.get_writer(path, fps=FPS, quality=7)) as writer:
        for frame in frames:
            writer.append_data(frame)


def _shown(frames: Iterator[Array]) -> Iterator[Array]:
    """The same frames, each shown in a window as it passes."""
    from matplotlib import pyplot

    first = next(frames)
    figure = pyplot.figure("hrl-rollout")
    figure.set_size_inches(first.shape[1] / figure.dpi, first.shape[0] / figure.dpi)
    image = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[]).imshow(first)
    for frame in chain([first], frames):
        if pyplot.fignum_exists("hrl-rollout"):  # the viewer may have closed it
            image.set_data(frame)
            pyplot.pause(0.2 / FPS)  # drawing takes the rest of the time
        yield frame
    pyplot.close(figure)


def _has_windows() -> bool:
    without = backend_registry.list_builtin(BackendFilter.NON_INTERACTIVE)  # type: ignore[no-untyped-call]
    return matplotlib.get_backend().lower() not in without
