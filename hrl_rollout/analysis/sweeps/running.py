"""Runs a sweep's jobs, each through the `train`, `resume` and `evaluate` commands in processes of its own."""

import json
import math
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Literal, NamedTuple

from hrl_rollout.analysis.runs import CASE_FILE, SCORE_EPISODES, SCORE_FILE, read_run
from hrl_rollout.analysis.sweeps.planning import Job
from hrl_rollout.config.yaml_text import dump_yaml
from hrl_rollout.core.errors import RunError, UserError
from hrl_rollout.runs.edits import fixed_settings
from hrl_rollout.runs.folder import RunFolder, write_atomically
from hrl_rollout.training.placement import CORES_VARIABLE

LOG_FILE = "output.log"
_PLAN_FILE = "planned.yaml"
# A run that inherited these would take itself for a rank of the sweep's own MPI job.
_LAUNCH_VARIABLES = ("PMI_", "PMIX_", "OMPI_", "HYDRA_", "HYDI_", "MPI_LOCAL", "SLURM_STEP_", "SLURM_PROCID")


class Outcome(NamedTuple):
    job: Job
    state: Literal["done", "skipped", "stopped", "failed"]
    reason: str = ""


class _Stopped(Exception):
    pass


def check_folders(jobs: Sequence[Job]) -> None:
    """Refuse a folder that holds runs with other settings. A larger budget just continues them."""
    if blocker := next((path for path in jobs[0].folder.parents if path.is_file()), None):
        raise UserError(f"{blocker} is a file. Choose another --out.")
    for job in jobs:
        folder = job.folder
        if not (folder / "config.yaml").exists():
            continue
        saved, wanted = RunFolder(folder).config().model_dump(mode="json"), job.config.model_dump(mode="json")
        saved |= fixed_settings(RunFolder(folder).trained_config().model_dump(mode="json"))  # despite edits
        saved["total_steps"] = max(saved["total_steps"], wanted["total_steps"])
        saved["dataset"]["updates"] = max(saved["dataset"]["updates"], wanted["dataset"]["updates"])
        if unlike := [key for key in wanted if saved[key] != wanted[key]]:
            raise UserError(
                f"{folder} holds a run with another `{unlike[0]}` than the sweep asks for. "
                "Choose another --out, or remove that run."
            )


class Sweep:
    def __init__(self) -> None:
        self._stopping = False
        self._cores = 1
        self._processes: set[subprocess.Popen[str]] = set()

    def run(self, jobs: Sequence[Job], at_once: int, cores: int = 1) -> Iterator[Outcome]:
        """Yield each job's outcome as it ends. Those that run at once share the `cores`."""
        self._cores = cores // max(min(at_once, len(jobs)), 1)
        with ThreadPoolExecutor(at_once) as pool:
            try:
                begun: dict[Path, Future[Outcome]] = {}
                for job in jobs:
                    sources = [begun[folder] for folder in _reused_by(job) if folder in begun]
                    begun[job.folder.resolve()] = pool.submit(self._attempt, job, sources)
                for future in as_completed(begun.values()):
                    yield future.result()
            except BaseException:
                self.stop()
                raise

    def stop(self) -> None:
        """Start nothing more, and ask the running processes to save and end. Safe in a signal handler."""
        self._stopping = True
        for process in list(self._processes):
            process.terminate()

    def _attempt(self, job: Job, sources: Sequence[Future[Outcome]]) -> Outcome:
        """It waits for the `sources`, which are the earlier jobs whose policies it starts from."""
        for source in (future.result() for future in sources):
            if source.state in ("stopped", "failed"):
                return Outcome(job, source.state, f"It starts from {source.job.folder}, which did not finish.")
        try:
            return Outcome(job, "skipped" if _is_scored(job) else self._complete(job))
        except _Stopped:
            return Outcome(job, "stopped")
        except (RunError, UserError, OSError) as error:
            return Outcome(job, "failed", str(error))

    def _complete(self, job: Job) -> Literal["done", "stopped"]:
        if self._stopping:
            return "stopped"
        folder = job.folder.absolute()  # a relative path may look like an option
        write_atomically(folder / CASE_FILE, json.dumps({"case": job.case}).encode())
        if (folder / "config.yaml").exists():
            budget = f"total_steps={job.config.total_steps}", f"dataset.updates={job.config.dataset.updates}"
            self._command(folder, "resume", str(folder), *budget)
        else:
            write_atomically(folder / _PLAN_FILE, dump_yaml(job.config.model_dump(mode="json")).encode())
            self._command(folder, "train", str(folder / _PLAN_FILE), "--out", str(folder))
        (folder / _PLAN_FILE).unlink(missing_ok=True)
        if not (run := read_run(folder)).finished:  # someone else signalled it
            return "stopped"
        printed = self._command(folder, "evaluate", str(folder), f"--episodes={SCORE_EPISODES}", "--json", capture=True)
        scores = json.loads(next(line for line in reversed(printed.splitlines()) if line.startswith('{"success')))
        scores |= {"env_steps": int(run.last("env_steps")), "progress": int(run.progress)}
        write_atomically(folder / SCORE_FILE, json.dumps(scores, indent=2).encode())
        return "done"

    def _command(self, folder: Path, *arguments: str, capture: bool = False) -> str:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_LAUNCH_VARIABLES)}
        with (folder / LOG_FILE).open("ab") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "hrl_rollout", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE if capture else log,
                stderr=log,
                env=inherited | {CORES_VARIABLE: str(self._cores)},
                text=True,
                errors="replace",
            )
        self._processes.add(process)
        if self._stopping:
            process.terminate()
        printed = process.communicate()[0]
        self._processes.remove(process)
        if self._stopping:
            raise _Stopped
        if process.returncode < 0:
            raise RunError(f"`{arguments[0]}` was killed by signal {-process.returncode}.")
        if process.returncode:
            last_line = (folder / LOG_FILE).read_text(errors="replace").strip().rpartition("\n")[2]
            raise RunError(last_line.removeprefix("Error: "))
        return printed or ""


def _reused_by(job: Job) -> list[Path]:
    return [saved.folder(job.config.seed).resolve() for level in job.config.policies.values() for saved in level.reused]


def _is_scored(job: Job) -> bool:
    if not all((job.folder / name).exists() for name in (SCORE_FILE, "config.yaml")):
        return False
    run = read_run(job.folder)
    return not math.isnan(run.score) and (run.ended_early or run.progress >= job.config.budget)
