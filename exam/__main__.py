"""Train and score the claims that have no current result, and write docs/results.md and the README's headlines.

The status is 1 if one of the chosen claims misses its bar, or lacks a current result.
"""

import argparse
import signal
import sys
from collections.abc import Iterator, Sequence

from exam import ROOT
from exam.bars import checks
from exam.claims import Claim, Paper
from exam.figure import draw_mask_study
from exam.pages import FIGURE, Pages
from exam.results import Results, clean_commit, package_digest
from exam.running import Sitting
from hrl_rollout.core.errors import UserError


def complaints(claims: Sequence[Claim], results: Results) -> Iterator[str]:
    package = package_digest()
    for claim in claims:
        for check in checks(claim, results) if results.of(claim) else ():
            if not check.met:
                yield f"{'Not compared' if check.met is None else 'Missed'}: {claim.name}, {check.words}."
    due = [claim.name for claim in claims if not all(results.is_current(claim, seed, package) for seed in claim.seeds)]
    if due:
        yield f"Not run on this code, or not on every seed: {', '.join(due)}."


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m exam", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="claims or sections of exam/claims.yaml; else all")
    parser.add_argument("--quick", action="store_true", help="only the claims of the quick tier")
    parser.add_argument("--jobs", type=int, default=2, metavar="N", help="runs at once, on one core each")
    parser.add_argument("--seed", type=int, action="append", default=[], metavar="N", help="only this seed; repeatable")
    parser.add_argument("--list", action="store_true", help="print the commands, and do nothing else")
    parser.add_argument("--write", action="store_true", help="train nothing; write the pages from the results so far")
    asked = parser.parse_args()
    if asked.jobs < 1:
        parser.error("--jobs must be at least 1.")
    return asked


def main(asked: argparse.Namespace) -> int:
    paper = Paper(ROOT / "exam/claims.yaml")
    results = Results(paper, ROOT / "exam/results")
    claims = [claim for claim in paper.select(asked.names) if claim.quick or not asked.quick]
    if asked.list:
        print(*(f"{claim.name}: {claim.command(claim.seeds[0])}" for claim in claims), sep="\n")
        return 0
    if not asked.write:
        sitting = Sitting(results, clean_commit())
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: sitting.stop())
        sitting.run(claims, asked.jobs, asked.seed)
    for path, text in Pages(results).texts(ROOT).items():
        path.write_text(text, encoding="utf-8")
    draw_mask_study(results, ROOT / "docs" / FIGURE)
    found = list(complaints(claims, results))
    print("\n".join(found) or "Every bar is met.")
    return int(bool(found))


if __name__ == "__main__":
    try:
        sys.exit(main(parse_arguments()))
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
