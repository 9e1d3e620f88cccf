"""Policies that a parent has chosen to act in place of a level's own, each for one attempt."""

from collections.abc import Sequence

import numpy as np

from hrl_rollout.core.policy import Decision, Policy, Situation


def act_by(performers: Sequence[Policy], situation: Situation) -> Decision:
    """Each row's action and Q, from that row's policy."""
    rows_of: dict[Policy, list[int]] = {}
    for row, performer in enumerate(performers):
        rows_of.setdefault(performer, []).append(row)
    decisions = [performer.act(situation.take(rows)) for performer, rows in rows_of.items()]
    order = np.concatenate(list(rows_of.values())).argsort()
    values = [decision.q for decision in decisions if decision.q is not None]
    actions = np.concatenate([decision.actions for decision in decisions])[order]
    return Decision(actions, np.concatenate(values)[order] if values else None)
