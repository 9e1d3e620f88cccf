"""How a run's `config.yaml` differs from what the run was trained with."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from hrl_rollout.config.models import Config

CHANGEABLE = (
    "total_steps stop_at_success patience steps_per_iteration evaluation rollout_batch_size workers overlap threads "
    "distributed"
).split()


class Edit(NamedTuple):
    key: str
    trained: Any
    now: Any

    def __str__(self) -> str:
        return f"{self.key} was {json.dumps(self.trained):.200} in training and is now {json.dumps(self.now):.200}"


def fixed_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in CHANGEABLE}


def edits(trained: Config, now: Config) -> list[Edit]:
    found = _differences("", *(fixed_settings(each.model_dump(mode="json")) for each in (trained, now)))
    # A dataset may move, since checkpoints know it by its content, and its updates are a budget.
    free = ("dataset.path", "dataset.updates") if trained.dataset.path and now.dataset.path else ()
    return [edit for edit in found if edit.key not in (*free, "env.checks")]  # only a new run is checked


def _differences(key: str, trained: Any, now: Any) -> Iterator[Edit]:
    if isinstance(trained, list) and isinstance(now, list) and len(trained) == len(now):
        trained, now = dict(enumerate(trained)), dict(enumerate(now))
    if isinstance(trained, dict) and isinstance(now, dict) and trained.keys() == now.keys():
        for name in trained:
            yield from _differences(f"{key}.{name}" if key else name, trained[name], now[name])
    elif trained != now and repr(trained) != repr(now):  # NaN differs from itself
        yield Edit(key, trained, now)
