"""From a sweep file to the validated config of every run."""

import hashlib
import itertools
import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from hrl_rollout.config.models import Config
from hrl_rollout.config.reading import load_config
from hrl_rollout.config.yaml_text import read_yaml
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.settings import Index, Settings
from hrl_rollout.runs import upgrade

MAX_RUNS = 1000

_Changes = Annotated[dict[str, Any], BeforeValidator(lambda changes: {} if changes is None else changes)]


class SweepFile(Settings):
    base: str | None = None
    """A preset, or a config file relative to the sweep file."""
    set: _Changes = {}
    """Overrides for every run, by dotted key."""
    cases: dict[str, _Changes] = {}
    """Named sets of overrides, applied after `set`. Each may have its own `base`."""
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """Dotted keys and their values. Every case runs with every combination."""
    seeds: list[Annotated[Index, Field(lt=2**32)]] = Field(default=[0], min_length=1)
    """Every group of settings runs once with each."""

    @field_validator("seeds", mode="before")
    @classmethod
    def _listed(cls, seeds: Any) -> Any:
        if not isinstance(seeds, list):
            raise ValueError(f"list them, as in [0, 1, 2], instead of {seeds!r:.40}.")
        return seeds

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        runs = max(len(self.cases), 1) * math.prod(map(len, self.grid.values())) * len(self.seeds)
        if runs > MAX_RUNS:
            raise ValueError(f"this asks for more than {MAX_RUNS:,} runs, the limit for one sweep. Split it.")
        if len({*self.seeds}) < len(self.seeds):
            raise ValueError("seeds: one is listed twice. Remove it.")
        fixed = {"set": self.set} | {f"cases.{name}": changes for name, changes in self.cases.items()}
        for where, changes in (*fixed.items(), ("grid", self.grid)):
            if "seed" in changes:
                raise ValueError(f"{where}.seed: list seeds under `seeds` instead.")
            if where != "grid" and (twice := [key for key in changes if key in self.grid]):
                raise ValueError(f"{twice[0]} is in both `grid` and `{where}`. Keep one.")
        return self


class Job(NamedTuple):
    """One run."""

    group: str
    """Its case and grid values, in words."""
    case: str | None
    folder: Path
    config: Config

    @property
    def unit(self) -> str:
        """What says how far it has come."""
        return "steps" if self.config.total_steps else "updates"


def plan(path: Path, out: Path = Path()) -> list[Job]:
    """Every run of a sweep, seed by seed, so that the first results cover every group."""
    data = read_yaml(path)
    try:
        sweep = SweepFile.parse(data)
        groups = [job for case in sweep.cases or (None,) for job in _groups(sweep, case, path.parent)]
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    folders: dict[str, Job] = {}
    for job in groups:  # some file systems ignore case
        if (twin := folders.setdefault(job.folder.name.lower(), job)) is not job:
            raise UserError(f"{path}: '{twin.group}' and '{job.group}' would share a folder. Rename one.")
    return [
        job._replace(folder=out / job.folder / f"seed-{seed}", config=job.config.model_copy(update={"seed": seed}))
        for seed in sweep.seeds
        for job in groups
    ]


def _groups(sweep: SweepFile, case: str | None, home: Path) -> list[Job]:
    own = {} if case is None else dict(sweep.cases[case])
    base = own.pop("base", sweep.base)
    if not isinstance(base, str):
        raise UserError(f"{'' if case is None else f'cases.{case}.'}base: name a preset or a config file.")
    source = home / base if (home / base).is_file() else base
    shared = {key: value for key, value in sweep.set.items() if key not in own}
    jobs: dict[str, Job] = {}
    for values in itertools.product(*sweep.grid.values()):
        point = dict(zip(sweep.grid, values, strict=True))
        name = _name(case, point) or Path(base).stem
        try:
            config = load_config(upgrade.source(source), shared | own | point)
        except UserError as error:
            raise UserError(f"in {name}: {error}") from None
        job = Job(name, case, Path(_folder_name(name)), config)
        if (twin := jobs.setdefault(config.model_dump_json(), job)) is not job:
            raise UserError(f"grid: '{twin.group}' and '{name}' are the same settings. Remove one.")
    return list(jobs.values())


def _name(case: str | None, point: Mapping[str, Any]) -> str:
    settings = [
        f"{key}={value if isinstance(value, str) else json.dumps(value, separators=(',', ':'))}"
        for key, value in point.items()
    ]
    return " ".join([case, *settings] if case else settings)


def _folder_name(name: str) -> str:
    """The name itself where every file system takes it, and else a likeness that a hash keeps unique."""
    safe = re.sub(r"[^A-Za-z0-9_.=+-]+", "_", name).strip("._-")[:120]
    if safe == name.replace(" ", "_"):
        return safe
    return f"{safe or 'case'}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"
