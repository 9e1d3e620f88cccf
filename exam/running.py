"""Trains and scores the runs that have no current result, each command in a process of its own."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from exam import ROOT
from exam.claims import Claim
from exam.results import Result, Results, package_digest
from exam.scoring import SCORES_FILE
from hrl_rollout.analysis.runs import SUCCESS, read_run
from hrl_rollout.core.errors import RunError, UserError
from hrl_rollout.runs.checkpoints import Checkpoints
from hrl_rollout.runs.folder import write_atomically
from hrl_rollout.training.placement import CORES_VARIABLE

_TRAINED_FILE = "trained.json"  # what the training cost, once it has ended
_ONE_CORE = dict.fromkeys((CORES_VARIABLE, "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_RSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


class _Stopped(Exception):
    pass


class Sitting:
    """Commands run in `home`, with this checkout's code whatever is installed."""

    def __init__(self, results: Results, commit: str, home: Path = ROOT) -> None:
        self._results, self._commit, self._home = results, commit, home
        self._package = package_digest()
        self._stopping = False
        self._processes: set[subprocess.Popen[bytes]] = set()
        self._locks: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)

    def run(self, claims: Sequence[Claim], at_once: int, seeds: Collection[int] = ()) -> None:
        """Seed by seed, so that the first results cover every claim."""
        runs = [(claim, seed) for claim in claims for seed in claim.seeds if seed in (seeds or claim.seeds)]
        due = {claim.folder(seed): (claim, seed) for claim, seed in runs if not self._is_current(claim, seed)}
        missing = {claim.needs for claim, _ in due.values() if claim.needs and not find_spec(claim.needs)}
        for module in sorted(missing):
            names = dict.fromkeys(claim.name for claim, _ in due.values() if claim.needs == module)
            print(f"Cannot run {', '.join(names)} without {module}: {self._results.paper.installs[module]}")
        ready = [run for run in due.values() if run[0].needs not in missing]
        ready.sort(key=lambda run: (run[1], bool(run[0].reuses)))
        with ThreadPoolExecutor(at_once) as pool:
            list(pool.map(lambda run: self._attempt(*run), ready))

    def stop(self) -> None:
        """Start nothing more, and end what runs. Safe in a signal handler."""
        self._stopping = True
        for process in list(self._processes):
            os.kill(process.pid, signal.SIGTERM)  # `terminate` might reap it, and lose what it cost

    def _is_current(self, claim: Claim, seed: int) -> bool:
        return self._results.is_current(claim, seed, self._package)

    def _attempt(self, claim: Claim, seed: int) -> None:
        folder = self._home / claim.folder(seed)
        facts: dict[str, Any] = {"command": claim.command(seed), "commit": self._commit}
        facts["key"] = self._results.key(claim, seed, self._package)
        try:
            facts |= self._trained(claim, seed)
            self._python(folder, "-m", "exam.scoring", str(folder))
            facts |= json.loads((folder / SCORES_FILE).read_text()) | _progress(folder)
        except _Stopped:
            return
        except RunError as error:
            facts["error"] = str(error)
        if package_digest() != self._package:
            self.stop()
            raise UserError("The package changed while the exam ran. Run it in a git worktree of its own.")
        self._results.save(claim, seed, result := Result(**facts))
        outcome = f"{result.best.success:.0%} after {result.steps:,} steps and {result.cpu_s:.0f} CPU seconds."
        print(f"{claim.name}, seed {seed}: {result.error or outcome}", flush=True)

    def _trained(self, claim: Claim, seed: int) -> dict[str, float]:
        """Train, unless the folder holds this very run, whole. A broken-off one starts again, for a true CPU time."""
        if claim.reuses:
            self._trained(self._results.paper.claims[claim.reuses], seed)
        if claim.data:
            self._make_data(*claim.data.split())
        folder, key = self._home / claim.folder(seed), self._results.key(claim, seed, self._package)
        record = folder / _TRAINED_FILE
        with self._locks[folder]:
            if not (record.exists() and key in json.loads(record.read_text())):
                cost = self._train(claim, seed, folder)
                write_atomically(record, json.dumps({key: cost}).encode())
            return dict(json.loads(record.read_text())[key])

    def _train(self, claim: Claim, seed: int, folder: Path) -> dict[str, float]:
        if self._stopping:
            raise _Stopped
        shutil.rmtree(folder, ignore_errors=True)
        print(claim.command(seed), flush=True)
        cost = self._python(folder, "-m", "hrl_rollout", *claim.arguments(seed))
        if not (read_run(folder).finished or Checkpoints(folder).last()["solved_under"]):  # someone signalled it
            raise _Stopped
        return cost

    def _make_data(self, maze: str, kind: str) -> None:
        path = self._home / f"data/pointmaze-{maze}-{kind}.npz"
        with self._locks[path]:
            if not path.exists():
                partial = path.with_suffix(".partial.npz")
                self._python(path, str(ROOT / "experiments/make_pointmaze_data.py"), maze, kind, f"--out={partial}")
                partial.replace(path)

    def _python(self, subject: Path, *arguments: str) -> dict[str, float]:
        """Returns what the process cost. Its output goes to a log beside `subject`."""
        if self._stopping:
            raise _Stopped
        log = subject.with_suffix(".log")
        log.parent.mkdir(parents=True, exist_ok=True)
        path = os.pathsep.join(filter(None, [str(ROOT), os.getenv("PYTHONPATH")]))
        with log.open("ab") as output:
            process = subprocess.Popen(
                [sys.executable, *arguments],
                cwd=self._home,
                env=os.environ | _ONE_CORE | {"PYTHONPATH": path},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self._processes.add(process)
        if self._stopping:  # since it was started
            self.stop()
        _, status, usage = os.wait4(process.pid, 0)
        self._processes.remove(process)
        process.returncode = os.waitstatus_to_exitcode(status)
        if self._stopping:
            raise _Stopped
        if process.returncode:
            raise RunError(f"It ended with status {process.returncode}. See {log.relative_to(self._home)}.")
        return {"cpu_s": round(usage.ru_utime + usage.ru_stime, 1), "memory_mb": round(usage.ru_maxrss / _RSS_PER_MB)}


def _progress(folder: Path) -> dict[str, Any]:
    run = read_run(folder)
    steps, success = run.series(SUCCESS)
    tests = zip(steps.tolist(), success.round(4).tolist(), run.series("test/rollouts")[1].tolist(), strict=True)
    return {"steps": int(run.last("env_steps")), "tests": [(int(x), y, int(count)) for x, y, count in tests]}
