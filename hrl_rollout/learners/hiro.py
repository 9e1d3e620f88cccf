"""HIRO's off-policy correction (Nachum et al., arXiv:1805.08296), in place of HAC's hindsight actions."""

import numpy as np
from pydantic import Field

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.learner import DdpgOptions, Transitions
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.settings import Count
from hrl_rollout.core.types import Array
from hrl_rollout.learners.ddpg import DdpgLearner
from hrl_rollout.replay.replay import ReplayView

_DRAWS, _SPREAD = 8, 0.5  # in halves of the subgoals' range


class HiroLearner(DdpgLearner):
    """A row's subgoal becomes the one under which today's child would most likely have acted as it did."""

    class Options(DdpgOptions):
        compared_steps: Count | None = Field(default=4, le=10_000)
        """Steps of the child's attempt that a subgoal has to explain, or null for all. The cost is in proportion."""

    clones_datasets = False
    replay_columns = ("child/obs", "child/actions")

    def setup(self, rng: np.random.Generator) -> None:
        child = self.policy.child_policy
        if child is None or child.timed or child.action_space.choices:
            raise UserError("The hiro learner is for a parent, whose child has continuous actions and no countdown.")
        super().setup(rng)

    def sample_replay(self, replay: ReplayView, updates: int, batch_size: int, rng: np.random.Generator) -> Transitions:
        rows, goals, penalty = replay.draw(updates, batch_size, rng)
        usual = replay.transitions(rows, goals, penalty)
        # A dataset's rows have no attempt of the child's to explain. They keep the subgoal that they achieved.
        action = usual.action.copy()
        attempted = replay.get("child/length", rows) > 0
        for update, own in enumerate(attempted & ~penalty):
            if own.any():
                action[update, own] = self._corrected(replay, rows[update, own], rng)
        return usual._replace(action=action)

    def _corrected(self, replay: ReplayView, rows: Array, rng: np.random.Generator) -> Array:
        policy, child, state = self.policy, self.policy.child_policy, replay.get("obs", rows)
        achieved = child.goal_space.plain.project(replay.get("new_obs", rows))
        near = policy.to_unit(achieved, state) + _SPREAD * rng.standard_normal((_DRAWS, *achieved.shape))
        candidates = np.array([replay.get("actions", rows), achieved, *policy.from_unit(near.clip(-1, 1), state)])
        count = self.options.compared_steps or child.horizon  # an attempt of fewer steps repeats some
        steps = np.arange(len(rows))[:, None], replay.get("child/length", rows)[:, None] * np.arange(count) // count
        return likeliest(
            child, candidates, replay.get("child/obs", rows)[steps], replay.get("child/actions", rows)[steps]
        )


def likeliest(child: Policy, candidates: Array, states: Array, actions: Array) -> Array:
    """Of (candidates, rows, goal), each row's under which the child comes nearest to its (rows, steps, ...) actions."""
    now = child.greedy(states, candidates[:, :, None]).actions
    misfit = np.square(child.action_space.to_unit(now) - child.action_space.to_unit(actions)).sum((2, 3))
    return np.asarray(candidates[misfit.argmin(0), np.arange(len(states))], np.float32)
