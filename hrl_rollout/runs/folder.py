"""The folder that holds a run: its config, its facts, and the lock that keeps it to one writer."""

import errno
import itertools
import json
import math
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from importlib import metadata
from pathlib import Path
from typing import Any, BinaryIO

from hrl_rollout.config.models import Config
from hrl_rollout.config.reading import Overrides, load_config
from hrl_rollout.config.yaml_text import dump_yaml, read_yaml
from hrl_rollout.core.communicator import Communicator
from hrl_rollout.core.errors import UserError
from hrl_rollout.runs import upgrade
from hrl_rollout.runs.lock import RunLock

NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_CONTENTS = ("config.yaml", "progress.csv", "checkpoints", "tensorboard")
_PACKAGES = ("hrl-rollout", "gymnasium", "gymnasium-robotics", "mujoco", "numpy", "tensorflow")


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.lock = RunLock(self.path)
        self._made = False

    def meta(self) -> dict[str, Any]:
        """The run's facts. Refuses what is not a run, or is too new to read."""
        if not (self.path / "config.yaml").is_file():
            raise UserError(f"There is no run in {self.path}. Give the folder that `train` wrote to.")
        try:
            meta: dict[str, Any] = json.loads((self.path / "meta.json").read_bytes())
            version = int(meta["format"])
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise UserError(f"Cannot read {self.path / 'meta.json'} ({error}). Restore it from a copy.") from None
        upgrade.check_format(version, self.path)
        return meta

    def config(self, overrides: Overrides = ()) -> Config:
        meta = self.meta()
        return load_config(upgrade.settings(read_yaml(self.path / "config.yaml"), meta), overrides)

    def trained_config(self) -> Config:
        """The copy in `meta.json`, which no edit of `config.yaml` reaches."""
        meta = self.meta()
        if "config" not in meta:
            return self.config()
        return Config.parse(upgrade.settings(meta["config"], meta), f"{self.path / 'meta.json'}: config")

    def warnings(self) -> list[str]:
        return kept_warnings(self.meta())

    def keep_warnings(self, texts: list[str]) -> None:
        meta = self.meta()
        if (kept := list(dict.fromkeys([*kept_warnings(meta), *texts]))) != meta.get("warnings"):
            self._write_meta(meta | {"warnings": kept})

    def keep_untrained(self, scores: Mapping[str, float]) -> None:
        known = {name: value for name, value in scores.items() if math.isfinite(value)}  # JSON has no NaN
        self._write_meta(self.meta() | {"untrained": known})

    def create(self, config: Config, ranks: int) -> None:
        with writing(self.path, "Choose another --out."):
            self._refuse_if_used()
            self._made = not self.path.exists()
            self.path.mkdir(parents=True, exist_ok=True)
            self.lock.acquire()
            self._refuse_if_used()
            self.describe(config, ranks)

    def describe(self, config: Config, ranks: int) -> None:
        """`config.yaml` makes the folder a run, so a new one gets it last. A format is raised last too."""
        versions = {name: found.version for name in _PACKAGES for found in metadata.distributions(name=name)}
        settings, file = config.model_dump(mode="json"), self.path / "config.yaml"
        facts = {"format": upgrade.FORMAT, "versions": versions, "ranks": ranks, "config": settings}
        if not file.exists():
            self._write_meta({"command": sys.argv, "warnings": []} | facts)
        write_atomically(file, dump_yaml(settings).encode())
        self._write_meta(self.meta() | facts)

    def undo_create(self) -> None:
        """Remove what `create` wrote, for a run that turned out unable to start."""
        for name in ("config.yaml", "meta.json", "progress.csv"):
            (self.path / name).unlink(missing_ok=True)
        for name in ("checkpoints", "tensorboard"):
            shutil.rmtree(self.path / name, ignore_errors=True)
        self.lock.release(without_trace=True)
        if self._made and not any(self.path.iterdir()):
            self.path.rmdir()

    def claim(self) -> None:
        """Lock a run that exists, if all of it can be written to."""
        advice = "Make it writable, or resume a copy of the run."
        for folder in (self.path / name for name in ("", "checkpoints", "checkpoints/replay", "tensorboard")):
            if folder.exists() and not os.access(folder, os.W_OK | os.X_OK):
                raise UserError(f"Cannot write to {folder}, which is read-only. {advice}")
        with writing(self.path, advice):
            self.lock.acquire()

    def _write_meta(self, meta: dict[str, Any]) -> None:
        write_atomically(self.path / "meta.json", json.dumps(meta, indent=2).encode())

    def _refuse_if_used(self) -> None:
        if any(os.path.lexists(self.path / name) for name in _CONTENTS):
            self.lock.release()
            raise UserError(
                f"{self.path} already holds a run. Choose another --out, or continue that run with: "
                f"hrl-rollout resume {self.path}"
            )
        if os.path.lexists(meta := self.path / "meta.json") and not _is_ours(meta):
            self.lock.release()
            raise UserError(f"A run would overwrite {meta}, which no run wrote. Move it, or choose another --out.")


@contextmanager
def _new_folder(name: str) -> Iterator[Path]:
    """Claim runs/NAME, or NAME-2 and so on, by making it. It goes again if the block leaves it empty."""
    for number in itertools.count(1):
        path = Path("runs", name if number == 1 else f"{name}-{number}")
        try:
            path.mkdir(parents=True)
        except OSError:
            if os.path.lexists(path):
                continue
        break  # where it could not be made, `RunFolder.create` tells every rank why
    try:
        yield path
    finally:
        with suppress(OSError):
            path.rmdir()


@contextmanager
def folder_for(out: str | Path | None, name: str, communicator: Communicator) -> Iterator[Path]:
    """`out`, or else a new folder. Every rank gets the first rank's."""
    with nullcontext(out) if out or communicator.rank else _new_folder(name) as path:
        yield Path(communicator.gather(str(path))[0])


def _is_ours(meta: Path) -> bool:
    """A run that is killed before it writes its config leaves this file alone."""
    try:
        return bool({"command", "format", "versions", "ranks"} <= json.loads(meta.read_bytes()).keys())
    except (OSError, ValueError, AttributeError):
        return False


def kept_warnings(meta: dict[str, Any]) -> list[str]:
    texts = meta.get("warnings") or []
    return [str(text) for text in (texts if isinstance(texts, list) else [texts])]


@contextmanager
def writing(path: Path, advice: str) -> Iterator[None]:
    """A place that cannot be written to is the user's to mend. A full disk has its own message."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_SPACE:
            raise
        raise UserError(f"Cannot write {path}: {error.strerror}. {advice}") from None


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Whenever the process dies, `path` holds either what it did or all that the block writes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
