"""Hooks into every level's episodes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from hrl_rollout.core.environment import Environment, Step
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
    """Calls a worker's callbacks, in whichever form they were given. Every level hears of every simulator step."""

    def __init__(self, source: CallbackSource | None, worker: Any, parent: "Notifier | None") -> None:
        self.callbacks = source() if isinstance(source, type) else source
        self._worker = worker
        self._parent = parent
        self._running: dict[int, Episode] = {}  # by simulator
        for event in source if isinstance(source, Mapping) else ():
            if event not in EVENTS:
                raise UserError(f"There is no callback '{event}'. {suggest(event, EVENTS)}")

    def of_start(self, episodes: Sequence[Episode]) -> None:
        if self.callbacks:
            self._running |= {episode.env_id: episode for episode in episodes}
            self._tell("on_episode_start", episodes)

    def of_repeats(self, episodes: Sequence[Episode], below: Step) -> None:
        """The steps of repeated actions but the last."""
        if self.callbacks:
            for episode, passed in zip(episodes, below.passed, strict=False):  # some environments never repeat
                for raw, info in passed:
                    self._of_inner_step(episode.env_id, raw, info)

    def of_step(self, episodes: Sequence[Episode], step: Step, finished: Iterable[Episode]) -> None:
        if self.callbacks:
            self._tell("on_episode_step", episodes)
            self._tell("on_episode_end", finished)
            for episode, ending, raw, info in zip(episodes, step.ending, step.raw, step.infos, strict=True):
                if self._parent and not ending:
                    self._parent._of_inner_step(episode.env_id, raw, info)

    def _of_inner_step(self, env_id: int, raw: Any, info: Mapping[str, Any]) -> None:
        """Call back, here and above, for a simulator's step that does not end this level's own."""
        episode = self._running[env_id]
        (agent,) = episode.raw_observations  # several agents neither nest nor repeat
        episode.raw_observations[agent], episode.infos[agent] = raw, info
        self._tell("on_episode_step", [episode])
        if self._parent:
            self._parent._of_inner_step(env_id, raw, info)

    def _tell(self, event: str, episodes: Iterable[Episode]) -> None:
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
