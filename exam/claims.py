"""What `claims.yaml` may say, and the command that each claim stands for."""

import re
import shlex
from pathlib import Path
from typing import Any

from hrl_rollout.config.yaml_text import read_yaml
from hrl_rollout.core.errors import UserError, suggest
from hrl_rollout.core.settings import Settings

RUNS = Path("runs/exam")


class Against(Settings):
    """The median steps to 90%, beside another claim's."""

    claim: str
    ratio: float
    """At most this share of the other's steps."""
    or_under: float | None = None
    """Or any share, if the other scores under this on every seed, after as many steps."""
    reused_share: float = 0.0
    """How much of the reused run's training counts as this one's."""


class Bar(Settings):
    """All but `steps` and `against` hold for every seed, at its best checkpoint and at its last."""

    success: float | None = None
    under: float | None = None
    """Success stays under this."""
    steps: int | None = None
    """The median steps to 90%. Every seed gets there within twice as many."""
    against: Against | None = None
    cost: float | None = None
    """The most that the sum of `info["cost"]` over an episode may be, on average."""
    least_cost: float | None = None
    episode_steps: float | None = None
    """The most that an episode may last, on average."""
    cpu_minutes: float | None = None
    memory_gb: float | None = None


class Claim(Settings):
    name: str
    train: str
    """The arguments of `hrl-rollout train`, where `{seed}` is the run's. `runs/exam/NAME/seed-{seed}` reuses a run."""
    label: str | None = None
    """Its row in the tables. By default, those arguments."""
    seeds: tuple[int, ...] = (200, 201, 202)
    budget: int | None = None
    """`total_steps`, where that is not the preset's or `auto`'s own."""
    to_90: bool = False
    """Stop at the first test of 100 episodes at 90% or more."""
    bar: Bar = Bar()
    same_as: str | None = None
    """An earlier claim whose runs this one shows again, under its own label and bar."""
    needs: str | None = None
    """A module that the package does not require."""
    data: str | None = None
    """The maze and the kind of dataset that `experiments/make_pointmaze_data.py` must make first."""
    quick: bool = False
    headline: bool = False

    @property
    def runs_name(self) -> str:
        return self.same_as or self.name

    @property
    def reuses(self) -> str | None:
        found = re.search(rf"{RUNS.as_posix()}/([\w-]+)/seed-", self.train)
        return found[1] if found else None

    def folder(self, seed: int) -> Path:
        return RUNS / self.runs_name / f"seed-{seed}"

    def arguments(self, seed: int) -> list[str]:
        words = ["train", *shlex.split(self.train.replace("{seed}", str(seed)))]
        words += [f"total_steps={self.budget}"] if self.budget else []
        words += ["stop_at_success=0.9"] if self.to_90 else []
        return [*words, "--seed", str(seed), "--out", self.folder(seed).as_posix()]

    def command(self, seed: int) -> str:
        return shlex.join(["hrl-rollout", *self.arguments(seed)])


class Section(Settings):
    title: str
    about: str = ""
    """The paragraph above its table."""
    each: dict[str, Any] = {}
    """What its claims have, unless they say otherwise."""
    claims: dict[str, dict[str, Any]]


class ClaimsFile(Settings):
    sections: dict[str, Section]
    installs: dict[str, str] = {}
    """The command that installs each module under `needs`."""
    mask_study: dict[str, dict[str, str]] = {}
    """The figure: for each panel, the claim behind each line."""


class Paper:
    """The claims file, checked."""

    def __init__(self, path: Path) -> None:
        file = ClaimsFile.parse(read_yaml(path))
        self.sections, self.installs, self.mask_study = file.sections, file.installs, file.mask_study
        self.claims: dict[str, Claim] = {}
        for section in file.sections.values():
            for name, own in section.claims.items():
                self._add(name, section.each | own)
        for claim in self.claims.values():
            self._check_comparison(claim)

    def select(self, names: list[str]) -> list[Claim]:
        """The claims with these names, or in these sections, in the order given. Without names, all."""
        found = [each for name in names for each in (self.sections[name].claims if name in self.sections else [name])]
        return [self._known(name) for name in dict.fromkeys(found or self.claims)]

    def _add(self, name: str, fields: dict[str, Any]) -> None:
        if name in self.claims or name in self.sections:
            raise UserError(f"Two claims or sections are named '{name}'. Rename one.")
        if "same_as" in fields:
            running = {"train", "seeds", "budget", "to_90", "needs", "data"}
            fields |= self._known(fields["same_as"]).model_dump(include=running)
        claim = Claim.parse(fields | {"name": name}, name)
        if claim.reuses and not {*claim.seeds} <= {*self._known(claim.reuses).seeds}:
            raise UserError(f"{name} has a seed that {claim.reuses}, whose runs it reuses, does not.")
        if claim.needs and claim.needs not in self.installs:
            raise UserError(f"{name} needs {claim.needs}. Add its command under `installs`.")
        self.claims[name] = claim

    def _check_comparison(self, claim: Claim) -> None:
        timed = [claim] if claim.bar.steps or claim.bar.against else []
        for each in [*timed, *([self._known(claim.bar.against.claim)] if claim.bar.against else [])]:
            if not each.to_90:
                raise UserError(f"The bar of {claim.name} counts steps to 90%, so {each.name} needs `to_90: true`.")

    def _known(self, name: str) -> Claim:
        if name not in self.claims:
            hint = suggest(name, [*self.claims, *self.sections])
            raise UserError(f"There is no claim '{name}', or it is listed after one that uses its runs. {hint}")
        return self.claims[name]
