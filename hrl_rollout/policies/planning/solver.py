"""Fast Downward through unified-planning. Importing this needs the `planning` extra, and is slow."""

import math
import warnings
from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from unified_planning.engines import PlanGenerationResultStatus as Status
from unified_planning.io import PDDLReader
from unified_planning.model import Object
from up_fast_downward import FastDownwardPDDLPlanner

from hrl_rollout.core.errors import UserError, suggest
from hrl_rollout.policies.planning.domain import Atom, Plan

_NO_PLAN = (Status.UNSOLVABLE_PROVEN, Status.UNSOLVABLE_INCOMPLETELY)
_SPARE_SECONDS = 5


class _FastDownward(FastDownwardPDDLPlanner):  # type: ignore[misc]
    def __init__(self, search: str, timeout: float) -> None:
        super().__init__(fast_downward_search_config="".join(search.split()))  # it would split at spaces
        self._cpu_seconds = math.ceil(timeout) + _SPARE_SECONDS

    def _base_cmd(self, plan_filename: str) -> list[str]:
        return [
            *super()._base_cmd(plan_filename),
            # By default this file goes to the working directory, where parallel runs overwrite each other's.
            *("--sas-file", str(Path(plan_filename).with_name("output.sas"))),
            # The planner has its own process group, so it would outlive a killed run.
            *("--overall-time-limit", f"{self._cpu_seconds}s"),
        ]


class Solver:
    """Plans in one domain, over one set of objects."""

    def __init__(self, path: Path, objects: Mapping[str, str], search: str, timeout: float) -> None:
        self._path, self._search, self._timeout = path, search, timeout
        self._problem = problem = _read(path)
        if beyond := problem.kind.features - _FastDownward.supported_kind().features:
            raise UserError(f"{path} uses {', '.join(sorted(beyond))}, which Fast Downward lacks. Use classical PDDL.")
        types = {kind.name: kind for kind in problem.user_types}
        for name, kind in objects.items():
            if kind not in types:
                raise UserError(f"Object '{name}' has type '{kind}', which {path} lacks. {suggest(kind, types)}")
            if problem.has_name(name):
                raise UserError(f"Object '{name}' has a name that {path} already uses. Rename it.")
            problem.add_object(Object(name, types[kind]))
        self.atoms: dict[Atom, Any] = {
            (fluent.name, *(argument.name for argument in arguments)): fluent(*arguments)
            for fluent in problem.fluents
            for arguments in product(*(problem.objects(parameter.type) for parameter in fluent.signature))
        }

    def check(self, atoms: Iterable[Atom]) -> None:
        for atom in atoms:
            if atom not in self.atoms:
                raise UserError(
                    f"{atom!r} is no predicate of {self._path} over the domain's objects. Give a tuple of lower-case "
                    f"names, the predicate's first. {suggest(repr(atom), map(repr, self.atoms))[:300]}"
                )

    def solve(self, facts: frozenset[Atom], wanted: frozenset[Atom]) -> Plan | None:
        """The actions that lead from `facts` to `wanted`, or None if none do."""
        if wanted <= facts:
            return ()
        problem = self._problem.clone()
        for atom in sorted(facts):  # a set's order differs between processes, and could break ties differently
            problem.set_initial_value(self.atoms[atom], True)
        for atom in sorted(wanted):
            problem.add_goal(self.atoms[atom])
        result = _FastDownward(self._search, self._timeout).solve(problem, timeout=self._timeout)
        if result.status == Status.TIMEOUT:  # going on without a plan would make a run depend on the machine's load
            raise UserError(
                f"The planner found no answer in {self._timeout:g} s for {self._path}. Raise the level's "
                "options.timeout, or set a greedier options.search, such as 'lazy_greedy([ff()])'."
            )
        if result.status in _NO_PLAN:
            return None
        if result.plan is None:
            said = " ".join(result.log_messages[-1].message.split())[-300:]
            raise UserError(
                f"Fast Downward failed on {self._path} ({result.status.name}). Check the domain, and options.search "
                f"'{self._search}'. It said: {said}"
            )
        return tuple((step.action.name, *map(str, step.actual_parameters)) for step in result.plan.actions)


def _read(path: Path) -> Any:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UserError(f"Cannot read the PDDL domain: {error}. Check the `pddl` of your Domain.") from None
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of its own use of pyparsing
            return PDDLReader().parse_problem_string(text)
    except Exception as error:  # the reader raises its parser's errors, its own, and built-in ones
        reason = " ".join(str(error).split())[:300]
        raise UserError(f"{path} is not a valid PDDL domain. Correct it: {reason}") from None
