"""Real processes for tests: commands, MPI launches, and cheap copies of one Python that has done its imports."""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

TIMEOUT_S = 300
COMMAND = [sys.executable, "-m", "hrl_rollout"]

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["hrl_rollout.cli.main", "hrl_rollout.training.trainer", "hrl_rollout.policies.graph"])


def mpiexec(ranks: int) -> list[str]:
    return [str(Path(sysconfig.get_path("scripts")) / "mpiexec"), "-n", str(ranks)]


@contextlib.contextmanager
def started(command: list[Any], cwd: Path, **variables: str) -> Iterator[subprocess.Popen[str]]:
    """A process in a group of its own, as a shell would start it, which does not outlive the block."""
    with subprocess.Popen(
        [str(part) for part in command],
        cwd=cwd,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"} | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def outcome(process: subprocess.Popen[str]) -> tuple[int, str]:
    output, _ = process.communicate(timeout=TIMEOUT_S)
    return process.returncode, output


def run(command: list[Any], cwd: Path, **variables: str) -> tuple[int, str]:
    with started(command, cwd, **variables) as process:
        return outcome(process)


def wait_for(happened: Callable[[], object], timeout_s: float = TIMEOUT_S) -> None:
    deadline = time.monotonic() + timeout_s
    while not happened():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def forked(arguments: list[Any], cwd: Path, die_at: int = 0, **variables: str) -> tuple[int, str]:
    """`hrl-rollout ARGUMENTS` in one process, which is killed at its `die_at`th change to the folder `run`."""
    process = _forks.Process(target=_main, args=([str(part) for part in arguments], cwd, die_at, variables))
    process.start()
    process.join(TIMEOUT_S)
    process.kill()
    assert process.exitcode is not None, "timed out"
    return process.exitcode, (cwd / "output").read_text()


def _main(arguments: list[str], cwd: Path, die_at: int, variables: dict[str, str]) -> None:
    os.chdir(cwd)
    os.environ.update(variables)
    sys.stdout = sys.stderr = open("output", "w", buffering=1)  # noqa: SIM115
    sys.argv = ["hrl-rollout", *arguments]

    from tiny_runs import die_at_change

    from hrl_rollout.cli.main import main

    if die_at:
        die_at_change("run/", die_at)
    main()
