"""Hooks into every level's episodes."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from hrl_rollout.core.environment import Environment
from hrl_rollout.core.episode import Episode
from hrl_rollout.core.errors import UserError, suggest
from hrl_rollout.core.policy import Policy

EVENTS = ("on_episode_start", "on_episode_step", "on_episode_end")


class Callbacks:
    """Override any of these. Those of episodes run at every level, whose `RolloutWorker` is `worker`."""

    def on_episode_start(
        self, *, worker: Any, base_env: Environment, policies: dict[str, Policy], episode: Episode, env_index: int
    ) -> None:
        """After the reset, before the first action."""

    def on_episode_step(
        self, *, worker: Any, base_env: Environment, policies: dict[str, Policy], episode: Episode, env_index: int
    ) -> None:
        """After each step of the simulator, the last included, so that every level sees its whole episode."""

    def on_episode_end(
        self, *, worker: Any, base_env: Environment, policies: dict[str, Policy], episode: Episode, env_index: int
    ) -> None:
        """After the last step, before `episode.custom_metrics` is read."""

    def on_train_result(self, *, trainer: Any, result: dict[str, Any]) -> None:
        """After each iteration of a trainer is logged and saved, on rank 0 alone."""


CallbackFunctions = Mapping[str, Callable[[dict[str, Any]], None]]
CallbackSource = Callbacks | type[Callbacks] | CallbackFunctions


class Notifier:
    """Calls a worker's callbacks, in whichever form they were given."""

    def __init__(self, source: CallbackSource | None, worker: Any) -> None:
        self.callbacks = source() if isinstance(source, type) else source
        self._worker = worker
        for event in source if isinstance(source, Mapping) else ():
            if event not in EVENTS:
                raise UserError(f"There is no callback '{event}'. {suggest(event, EVENTS)}")

    def __call__(self, event: str, episodes: Iterable[Episode]) -> None:
        if self.callbacks is None:
            return
        for episode in dict.fromkeys(episodes):  # agents share their episode
            episode.steps_heard += event == "on_episode_step"
            decisions, episode.length = episode.length, episode.steps_heard  # so that a sum over `length` is a mean
            self._call(event, episode)
            episode.length = decisions

    def _call(self, event: str, episode: Episode) -> None:
        callbacks, worker = self.callbacks, self._worker
        if not isinstance(callbacks, Mapping):
            getattr(callbacks, event)(
                worker=worker, base_env=worker.env, policies=worker.policies, episode=episode, env_index=episode.env_id
            )
        elif event in callbacks:
            callbacks[event]({"env": worker.env, "policy": worker.policies, "episode": episode})
