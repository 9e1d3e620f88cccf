"""The folder that holds a run: its config, its facts, and the lock that keeps it to one writer."""

import json
import os
import shutil
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hrl_rollout.core.errors import UserError
from hrl_rollout.training.config import Config
from hrl_rollout.training.config_file import Overrides, load_config
from hrl_rollout.training.yaml_text import dump_yaml

FORMAT = 1

_DYING_S = 1.0  # ranks outlive a killed launcher by a moment, and hold the lock until then
_CONTENTS = ("config.yaml", "progress.csv", "checkpoints", "tensorboard")
_PACKAGES = ("hrl-rollout", "gymnasium", "gymnasium-robotics", "mujoco", "numpy", "tensorflow")


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._lock = FileLock(self.path / ".lock", timeout=_DYING_S, thread_local=False)

    def meta(self) -> dict[str, Any]:
        """The run's facts. Refuses what is not a run, or is too new to read."""
        if not (self.path / "config.yaml").is_file():
            raise UserError(f"There is no run in {self.path}. Give the folder that `train` wrote to.")
        try:
            meta: dict[str, Any] = json.loads((self.path / "meta.json").read_bytes())
            version = int(meta["format"])
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise UserError(f"Cannot read {self.path / 'meta.json'} ({error}). Restore it from a copy.") from None
        check_format(version, self.path)
        return meta

    def config(self, overrides: Overrides = ()) -> Config:
        self.meta()
        return load_config(self.path / "config.yaml", overrides)

    def create(self, config: Config, ranks: int) -> None:
        self._refuse_if_used()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise UserError(f"Cannot make the folder {self.path}: {error.strerror}. Choose another --out.") from None
        self.lock()
        self._refuse_if_used()
        self.describe(config, ranks)

    def describe(self, config: Config, ranks: int) -> None:
        """Write `meta.json`, then `config.yaml`, whose presence makes the folder a run."""
        versions = {name: found.version for name in _PACKAGES for found in metadata.distributions(name=name)}
        earlier = self.meta() if (self.path / "config.yaml").exists() else {}
        meta = {"command": sys.argv} | earlier | {"format": FORMAT, "versions": versions, "ranks": ranks}
        write_atomically(self.path / "meta.json", json.dumps(meta, indent=2).encode())
        write_atomically(self.path / "config.yaml", dump_yaml(config.model_dump(mode="json")).encode())

    def undo_create(self) -> None:
        """Remove what `create` wrote, for a run that turned out unable to start."""
        self.unlock()
        for name in ("config.yaml", "meta.json", "progress.csv", ".lock"):
            (self.path / name).unlink(missing_ok=True)
        for name in ("checkpoints", "tensorboard"):
            shutil.rmtree(self.path / name, ignore_errors=True)
        if not any(self.path.iterdir()):
            self.path.rmdir()

    def lock(self) -> None:
        """The system drops the lock with the process, however that ends."""
        try:
            self._lock.acquire()
        except Timeout:
            raise UserError(f"Another process is training in {self.path}. Stop it first, or wait for it.") from None

    def unlock(self) -> None:
        self._lock.release()

    def _refuse_if_used(self) -> None:
        if any((self.path / name).exists() for name in _CONTENTS):
            self.unlock()
            raise UserError(
                f"{self.path} already holds a run. Choose another --out, or continue that run with: "
                f"hrl-rollout resume {self.path}"
            )


def check_format(version: int, path: Path) -> None:
    if version > FORMAT:
        raise UserError(f"{path} has format {version}, and this version reads up to {FORMAT}. Upgrade hrl_rollout.")


def write_atomically(path: Path, content: bytes) -> None:
    """Whenever the process dies, `path` holds either what it did or all of `content`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
