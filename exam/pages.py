"""What the exam writes into `docs/results.md` and the README, from the tracked results alone."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from exam.bars import checks, reused_steps
from exam.claims import Claim
from exam.results import Result, Results
from hrl_rollout.core.errors import UserError

FIGURE = "images/mask-study.svg"
_FIGURE_WORDS = "Test success against steps, with masks, without them, and with a bonus for a small gap"


class Pages:
    def __init__(self, results: Results) -> None:
        self._results, self._paper = results, results.paper
        self._runs = {name: runs for name, claim in self._paper.claims.items() if (runs := results.of(claim))}
        commits = Counter(run.commit for runs in self._runs.values() for run in runs.values())
        self._commit = max(commits, key=commits.__getitem__, default=None)
        studied = {name for lines in self._paper.mask_study.values() for name in lines.values()}
        drawn = any(run.tests for name in studied for run in self._runs.get(name, {}).values())
        sections = [section for section in self._paper.sections.values() if studied & {*section.claims}]
        self._figure_under = sections[-1] if drawn else None

    def texts(self, root: Path) -> dict[Path, str]:
        """Each page as it should be."""
        blocks = {"README.md": ("headlines", self._headlines()), "docs/results.md": ("tables", self._tables())}
        return {root / name: _filled(root / name, *block) for name, block in blocks.items()}

    def _headlines(self) -> Iterator[str]:
        claims = [claim for claim in self._paper.claims.values() if claim.headline and claim.name in self._runs]
        if claims:
            yield (
                f"Each row is `hrl-rollout train` with that task or preset, on one core, at commit {self._commit}.\n"
                "Success is on 100 new episodes, for each seed, and nothing was tuned on these seeds."
            )
            yield self._table(claims, bars=False)
        if any(claim.needs == "ogbench" for claim in claims):
            yield "OGBench's scores use its oracle goal representation, and datasets that we made again."
        if self._figure_under:
            yield f"![{_FIGURE_WORDS}](docs/{FIGURE})"
        yield f"{self._tally()} [Results](docs/results.md) has the method and every table."

    def _tables(self) -> Iterator[str]:
        source = f" The package was that of commit {self._commit}, unless a row names another." if self._runs else ""
        yield self._tally() + source
        waiting = []
        for section in self._paper.sections.values():
            if claims := [self._paper.claims[name] for name in section.claims if name in self._runs]:
                yield f"## {section.title}"
                yield section.about.strip()
                yield self._table(claims, bars=any(self._verdict(claim) for claim in claims))
            if section is self._figure_under:
                yield f"![{_FIGURE_WORDS}]({FIGURE})"
            if names := [f"`{name}`" for name in section.claims if name not in self._runs]:
                waiting.append(f"- {section.title}: {', '.join(names)}.")
        if waiting:
            yield "## Not run"
            yield "These claims have no result, so nothing here supports them.\n\n" + "\n".join(waiting)

    def _tally(self) -> str:
        claims, total = [self._paper.claims[name] for name in self._runs], len(self._paper.claims)
        if not claims:
            return f"None of the exam's {total} claims has been run."
        missed = sum(any(check.met is False for check in checks(claim, self._results)) for claim in claims)
        partly = sum(len(self._runs[claim.name]) < len(claim.seeds) for claim in claims)
        share = "All" if len(claims) == total else f"{len(claims)} of"
        seeds = f", {partly} of them on only some of their seeds" if partly else ""
        return f"{share} the exam's {total} claims have been run{seeds}, and {missed or 'none'} missed a bar."

    def _table(self, claims: Sequence[Claim], bars: bool) -> str:
        steps = "Steps to 90%" if all(claim.to_90 for claim in claims) else "Steps"
        head = ["Run", "Success, %", f"{steps}, thousands", "CPU minutes", "Bar"][: 4 + bars]
        rows = [head, ["---"] * len(head), *(self._row(claim)[: len(head)] for claim in claims)]
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)

    def _row(self, claim: Claim) -> list[str]:
        runs = self._runs[claim.name].values()
        steps = ", ".join(_steps(run, claim.to_90) for run in runs)
        if before := reused_steps(claim, self._results):
            steps += f"; after {_thousands(median(before.values()))} reused"
        seconds = [run.cpu_s for run in runs if not run.error]
        minutes = f"{median(seconds) / 60:.1f}" if seconds else ""
        return [self._label(claim), ", ".join(map(_success, runs)), steps, minutes, self._verdict(claim)]

    def _label(self, claim: Claim) -> str:
        runs, notes = self._runs[claim.name], []
        if len(runs) < len(claim.seeds):
            notes.append(f"seed{'s' * (len(runs) > 1)} {' and '.join(map(str, runs))} only")
        commits = [run.commit for run in runs.values()]
        if {*commits} != {self._commit}:
            notes.append(f"commit {commits[0]}" if len({*commits}) == 1 else f"commits {', '.join(commits)}")
        arguments = re.sub(r"^exam\.tasks\.\w+:", "", claim.train)
        return (claim.label or f"`{arguments}`") + (f" ({'; '.join(notes)})" if notes else "")

    def _verdict(self, claim: Claim) -> str:
        found, parts = list(checks(claim, self._results)), []
        for word, met in (("**Missed**", False), ("Met", True), ("Not compared", None)):
            if words := [check.words for check in found if check.met is met]:
                parts.append(f"{word}: {', '.join(words)}")
        return ". ".join(parts)


def _success(run: Result) -> str:
    best, last = (f"{100 * score.success:.0f}" for score in (run.best, run.last))
    return "error" if run.error else best if best == last else f"{best} ({last})"


def _steps(run: Result, to_90: bool) -> str:
    if run.error:
        return "error"
    if to_90 and math.isfinite(run.steps_to_90):
        return _thousands(run.steps_to_90)
    return ("over " if to_90 else "") + _thousands(run.steps)


def _thousands(steps: float) -> str:
    return f"{steps / 1000:.0f}" if steps >= 10_000 else f"{steps / 1000:.2g}"


def _filled(page: Path, name: str, paragraphs: Iterator[str]) -> str:
    start, end = f"<!-- exam: {name} -->", "<!-- /exam -->"
    before, _, rest = page.read_text(encoding="utf-8").partition(start)
    if end not in rest:
        raise UserError(f"{page} lacks the lines {start} and {end}, between which the exam writes. Put them back.")
    return before + "\n\n".join([start, *filter(None, paragraphs), end]) + rest.partition(end)[2]
