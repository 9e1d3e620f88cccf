"""How a run's `config.yaml` differs from what the run was trained with."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from hrl_rollout.config.models import Config
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import State

CHANGEABLE = (
    "total_steps stop_at_success steps_per_iteration evaluation rollout_batch_size workers threads distributed".split()
)


class Edit(NamedTuple):
    key: str
    trained: Any
    now: Any

    def __str__(self) -> str:
        return f"{self.key} was {json.dumps(self.trained):.200} in training and is now {json.dumps(self.now):.200}"


def fixed_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in CHANGEABLE}


def edits(trained: Config, now: Config) -> list[Edit]:
    """Both are validated, so a key that is newer than the run has its default in each."""
    found = _differences("", *(fixed_settings(each.model_dump(mode="json")) for each in (trained, now)))
    # A dataset may move, since checkpoints know it by its content, and its updates are a budget.
    free = ("dataset.path", "dataset.updates") if trained.dataset.path and now.dataset.path else ()
    return [edit for edit in found if edit.key not in (*free, "env.checks")]  # only a new run is checked


def contradictions(config: Config, saved: State) -> list[Edit]:
    """What a checkpoint itself shows of an edit, for a run that holds no copy of its config.

    `saved` has the keys of `best.npz`, and from a whole checkpoint also `rounds`.
    """
    shown = [
        Edit("the list of policies", sorted(saved["policies"]), sorted(config.policies)),
        Edit("whether obs_noise_coeff is set", bool(saved["noise"]), bool(config.obs_noise_coeff)),
    ]
    if config.levels:
        task = Task.parse(next(iter(saved["tasks"].values())))
        shown.append(Edit("env.action_repeat", task.action_repeat, config.env.action_repeat))
        shown.append(Edit("env.success", task.success, config.env.success or task.success))
    if rounds := saved.get("rounds"):
        masks = bool(config.curriculum.name) or config.curriculum_sampling != "none"
        shown.append(Edit("whether there is a curriculum", rounds["curriculum"] is not None, masks))
        for name in rounds["students"].keys() & config.policies.keys():
            level, learned = config.policies[name], rounds["students"][name]["learner"] is not None
            shown.append(Edit(f"whether {name} learns", learned, bool(level.learner) and not level.frozen))
    return [edit for edit in shown if edit.trained != edit.now]


def _differences(key: str, trained: Any, now: Any) -> Iterator[Edit]:
    if isinstance(trained, list) and isinstance(now, list) and len(trained) == len(now):
        trained, now = dict(enumerate(trained)), dict(enumerate(now))
    if isinstance(trained, dict) and isinstance(now, dict) and trained.keys() == now.keys():
        for name in trained:
            yield from _differences(f"{key}.{name}" if key else name, trained[name], now[name])
    elif trained != now and repr(trained) != repr(now):  # NaN differs from itself
        yield Edit(key, trained, now)
