"""One small tracked file for each run, and whether it still speaks for the code."""

import hashlib
import json
import math
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from exam import ROOT
from exam.claims import Claim, Paper
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.settings import Settings
from hrl_rollout.runs.folder import write_atomically

EPISODES = 100
_CODE = ("hrl_rollout", "configs")


class Score(Settings):
    """Means over the scored episodes."""

    success: float = 0.0
    cost: float = 0.0
    episode_steps: float = 0.0


class Result(Settings):
    command: str
    commit: str
    """The last that changed the package or a preset."""
    key: str
    """A digest of all that decides the run."""
    error: str | None = None
    best: Score = Score()
    last: Score = Score()
    steps: int = 0
    cpu_s: float = 0.0
    memory_mb: float = 0.0
    tests: tuple[tuple[int, float, int], ...] = ()
    """Steps, success and the number of episodes."""

    @property
    def steps_to_90(self) -> float:
        passed = (steps for steps, success, episodes in self.tests if success >= 0.9 and episodes >= EPISODES)
        return min(passed, default=math.inf)


class Results:
    def __init__(self, paper: Paper, folder: Path) -> None:
        self.paper, self._folder = paper, folder

    def of(self, claim: Claim) -> dict[int, Result]:
        """By seed, those that today's command gave, on whatever code."""
        paths = {seed: path for seed in claim.seeds if (path := self._path(claim, seed)).exists()}
        found = {seed: Result.model_validate_json(path.read_bytes()) for seed, path in paths.items()}
        return {seed: result for seed, result in found.items() if result.command == claim.command(seed)}

    def save(self, claim: Claim, seed: int, result: Result) -> None:
        lines = (f" {json.dumps(name)}: {json.dumps(value)}" for name, value in result.model_dump().items())
        write_atomically(self._path(claim, seed), ("{\n" + ",\n".join(lines) + "\n}\n").encode())

    def key(self, claim: Claim, seed: int, package: str) -> str:
        reused = self.key(self.paper.claims[claim.reuses], seed, package) if claim.reuses else ""
        return _digest([package.encode(), claim.command(seed).encode(), reused.encode(), *_named_files(claim)])

    def is_current(self, claim: Claim, seed: int, package: str) -> bool:
        result = self.of(claim).get(seed)
        return result is not None and not result.error and result.key == self.key(claim, seed, package)

    def _path(self, claim: Claim, seed: int) -> Path:
        return self._folder / f"{claim.runs_name}-{seed}.json"


def package_digest() -> str:
    files = (path for path in sorted((ROOT / "hrl_rollout").rglob("*")) if "__pycache__" not in path.parts)
    return _digest(path.read_bytes() for path in files if path.is_file())


def clean_commit(root: Path = ROOT) -> str:
    """The commit that the package and the presets are from."""

    def git(*words: str) -> str:
        return subprocess.run(["git", *words, "--", *_CODE], cwd=root, capture_output=True, text=True).stdout.rstrip()

    if changed := git("status", "--porcelain"):
        raise UserError(f"A result names its commit, and these files differ from that. Commit them first:\n{changed}")
    if not (commit := git("log", "-1", "--abbrev=7", "--format=%h")):
        raise UserError("A result names its commit, so the exam runs in a git clone.")
    return commit


def _named_files(claim: Claim) -> list[bytes]:
    """The preset, and any config or module of this repository that the command names."""
    source = claim.train.split()[0]
    preset = source if (ROOT / f"configs/{source}.yaml").exists() else "auto"
    modules = [f"{module.replace('.', '/')}.py" for module in re.findall(r"([\w.]+):\w", claim.train)]
    maker = ["experiments/make_pointmaze_data.py"] if claim.data else []
    paths = [ROOT / name for name in (f"configs/{preset}.yaml", source, *modules, *maker)]
    return [path.read_bytes() for path in paths if path.is_file()]


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]
