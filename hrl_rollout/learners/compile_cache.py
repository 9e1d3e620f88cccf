"""Where XLA keeps compiled updates between runs. They are machine code, so a folder is for one user and one CPU."""

import hashlib
import os
import platform
import re
import shutil
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

MAX_ENTRIES = 200  # of about 1 MB each
_FLAG = "--tf_xla_persistent_cache_directory"
_GIVEN = re.compile(rf"""{_FLAG}=("[^"]*"|'[^']*'|\S*)""")
_CPU_ONLY = "--tf_xla_persistent_cache_device_types=CPU"
_LEAST_FREE_BYTES = 10**9  # XLA fails the call whose entry it cannot write


def cpu_features() -> list[str]:
    """As Linux names them. Empty on other systems."""
    with suppress(OSError):
        if line := re.search(r"^(?:flags|Features)\s*:(.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return line[1].split()
    return []


def use_compile_cache() -> None:
    """Call before TensorFlow loads. The flags may come from a process on another machine, so they are written anew."""
    flags = os.getenv("TF_XLA_FLAGS", "")
    if _given_folder() != "":  # an empty one turns the cache off
        others = _GIVEN.sub("", flags).replace(_CPU_ONLY, "").strip()
        ours = f'{_FLAG}="{folder}" {_CPU_ONLY}' if (folder := private_folder()) else ""
        os.environ["TF_XLA_FLAGS"] = f"{others} {ours}".strip()


def _given_folder() -> str | None:
    """The one in XLA's flags, without what `private_folder` adds to it."""
    given = _GIVEN.findall(os.getenv("TF_XLA_FLAGS", ""))
    return re.sub(r"(?<=/)hrl_rollout/\w+$", "", given[-1].strip("\"'")) if given else None


def private_folder() -> Path | None:
    """The cache, less its oldest entries. None unless this user, and no other, can write to it."""
    # XLA names an entry by its computation alone, so the folder's name stands for all else that the code depends on.
    machine = cpu_features() or platform.node()
    with suppress(OSError, RuntimeError, ImportError):  # no home folder, a read-only one, or TensorFlow by another name
        name = hashlib.sha256(repr((machine, version("tensorflow"), os.getenv("XLA_FLAGS"))).encode()).hexdigest()[:16]
        root = Path(_given_folder() or os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache", "hrl_rollout").absolute()
        for folder in (root, root / name):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            if os.name != "posix" or folder.stat().st_uid != os.getuid() or folder.stat().st_mode & 0o077:
                return None
        with suppress(FileNotFoundError):  # another run is clearing up too
            for entry in sorted(root.glob("*/*"), key=os.path.getmtime)[:-MAX_ENTRIES]:
                entry.unlink()
        if os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > _LEAST_FREE_BYTES:
            return folder
    return None


def clear_compile_cache() -> None:
    if folder := private_folder():
        for entry in folder.glob("*.pb"):
            entry.unlink(missing_ok=True)
