"""Why a run is going nowhere, in the user's terms."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from hrl_rollout.core.types import Array, level_suffix
from hrl_rollout.replay.rows import moved
from hrl_rollout.training.level_trainer import LevelTrainer

_NOWHERE = 0.1  # success rate
_FEWEST_STEPS, _FEWEST_EPISODES = 3000, 100  # before a fact that leaves no doubt is told
_PATIENT_STEPS = 10_000  # and half the budget, before what may still pass is
_ROWS = 20_000  # the latest, of the lowest level


def diagnose(row: Mapping[str, float], best: float, total_steps: int, levels: Sequence[LevelTrainer]) -> Iterator[str]:
    """`row` is the latest of the log, and `best` the highest test success so far. `levels` are one hierarchy's."""
    steps, episodes = row["env_steps"], row["train/rollouts"]
    if max(best, row.get("train/success_rate", 0)) >= _NOWHERE or steps < _FEWEST_STEPS:
        return
    yield from _diverged(row, levels)
    top, lowest = levels[0].policy, levels[-1]
    if not top.goal_space.size or (episodes < _FEWEST_EPISODES and steps < 5 * _PATIENT_STEPS):
        return
    rows = lowest.replay.latest(_ROWS, "obs", "new_obs", "actions", "success") if lowest.replay else {}
    if rows and not moved(top.goal_space, rows["obs"], rows["new_obs"], np.ones(top.goal_space.size, bool), 0.01).any():
        yield (
            "The achieved goal never moves, so hindsight has nothing to learn from. Check that achieved_goal follows "
            "the state. If it is an object's, start the agent nearer to it, or try env.action_repeat=3."
        )
    elif steps >= max(_PATIENT_STEPS, total_steps / 2):
        yield from _stuck(row, levels, rows)


def _diverged(row: Mapping[str, float], levels: Sequence[LevelTrainer]) -> Iterator[str]:
    for h_level, level in enumerate(levels):
        if level.replay is None:
            continue
        rules, rewards = level.replay.rules, level.replay.latest(_ROWS, "rewards").get("rewards", np.zeros(1))
        possible = min(-rules.value_range[0], max(float(np.abs(rewards).max()), 1) * rules.lasting)
        if max(abs(row.get(f"train{level_suffix(h_level)}/{name}", 0)) for name in ("min_q", "max_q")) > 5 * possible:
            yield (
                f"The values of level {h_level} diverge: they are over five times what its rewards could add up to. "
                "Lower its learner's learning_rate or gamma, or set its options.layer_norm=true."
            )


def _stuck(row: Mapping[str, float], levels: Sequence[LevelTrainer], rows: Mapping[str, Array]) -> Iterator[str]:
    for h_level in range(1, len(levels)):
        if row.get(f"test_{h_level}/success_rate", row.get(f"train_{h_level}/success_rate", 1)) < 2 * _NOWHERE:
            yield (
                f"Level {h_level} misses most of its subgoals, so the level above cannot lead it. Raise "
                f"levels.{h_level}.horizon or levels.{h_level}.goal.tolerance, or have the parent give nearer subgoals."
            )
    if rows and not rows["success"].any() and "train/goal_coverage" not in row:  # a curriculum is on its way there
        yield (
            "The goal is never visited, even by chance, so hindsight has to generalise far. Try longer episodes, "
            "env.action_repeat, a curriculum that chooses goals, or landmarks if the goal is a position."
        )
    space = levels[-1].policy.action_space
    # Noise and random actions pull over half of them off the bound that the actor sits on.
    amounts = space.continuous
    if rows and amounts.any() and (np.abs(space.to_unit(rows["actions"])[:, amounts]) > 0.99).mean() > 0.3:
        yield (
            "Actions saturate: most lie at their bounds, where the actor gets no gradient. Raise the lowest learner's "
            "action_l2 or preactivation_l2, or check that the action space is wide enough."
        )
