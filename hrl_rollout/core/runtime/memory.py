"""How much memory this process may use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_ROOT = Path("/")
_MEBIBYTE = 2**20


def memory_limit() -> int:
    """In bytes: the least of the machine's memory, its control groups' limits, and a Slurm job's share of the node."""
    return min([int(psutil.virtual_memory().total), *_cgroup_limits(), *_slurm_limits()])


def _cgroup_limits() -> Iterator[int]:
    """A group's ancestors bind it too. In a container, only the topmost of them may be mounted."""
    for line in _read(_ROOT / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controllers else "memory.max"  # version 1, version 2
        own = Path(group.lstrip("/"))
        for each in (own, *own.parents):
            if (limit := _read(_ROOT / "sys/fs/cgroup" / controllers / each / name)).isdecimal():
                yield int(limit)


def _slurm_limits() -> Iterator[int]:
    """Some clusters enforce these without control groups. 0 stands for the whole node."""
    per_node, per_cpu, cpus = (
        int(os.getenv(f"SLURM_{name}") or 0) for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if mebibytes := per_node or per_cpu * cpus:
        yield mebibytes * _MEBIBYTE


def _read(path: Path) -> str:
    with suppress(OSError):
        return path.read_text().strip()
    return ""
