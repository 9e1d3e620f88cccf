"""The memory that a process may use, under made-up control groups and Slurm jobs."""

import os
from types import SimpleNamespace

import psutil
import pytest

from hrl_rollout.core.runtime import memory

GIB = 2**30


@pytest.fixture(autouse=True)
def machine_of_64_gib(monkeypatch, tmp_path):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GIB))
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    monkeypatch.setattr(os, "environ", {})


@pytest.mark.parametrize(
    ("groups", "limits", "gib"),
    [
        ("0::/", {"memory.max": 2 * GIB}, 2),
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": 3 * GIB, "other/memory.max": GIB}, 3),
        ("5:cpu,cpuacct:/\n4:memory:/job\n0::/", {"memory/job/memory.limit_in_bytes": 4 * GIB}, 4),
        ("4:memory:/docker/unmounted", {"memory/memory.limit_in_bytes": 5 * GIB}, 5),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, 64),
    ],
)
def test_the_tightest_control_group_counts(tmp_path, groups, limits, gib):
    files = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert memory.memory_limit() == gib * GIB


@pytest.mark.parametrize(
    ("variables", "gib"),
    [
        ({"SLURM_MEM_PER_NODE": "8192"}, 8),
        ({"SLURM_MEM_PER_CPU": "2048", "SLURM_CPUS_ON_NODE": "3"}, 6),
        ({"SLURM_MEM_PER_NODE": "0", "SLURM_CPUS_ON_NODE": "3"}, 64),
    ],
)
def test_a_slurm_job_has_what_it_asked_for(variables, gib):
    os.environ.update(variables)
    assert memory.memory_limit() == gib * GIB
