"""The open episodes, and the five calls on them. The server and a local client run the same code."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

from hrl_rollout.core.task import SUCCESS_KEYS
from hrl_rollout.envs.contract.calls import Outcome
from hrl_rollout.rollout.agent import Agent
from hrl_rollout.serving import protocol
from hrl_rollout.serving.actor import Actor, TrainingEpisode
from hrl_rollout.serving.inbox import Inbox
from hrl_rollout.serving.protocol import Limits, Refusal
from hrl_rollout.serving.values import read_action, read_number, read_observation

Reply = dict[str, Any]


@dataclass
class _Open:
    training: bool
    last_heard: float
    steps: int = 0
    reward: float = 0.0
    """Since the last action, as is `info`."""
    info: dict[str, Any] = field(default_factory=dict)
    recorded: TrainingEpisode | None = None
    agent: Agent | None = None


class Episodes:
    """Finished training episodes go to `inbox`. A refused call changes nothing."""

    def __init__(self, actor: Actor, inbox: Inbox, limits: Limits, now: Callable[[], float] = time.monotonic) -> None:
        self._actor = actor
        self._inbox = inbox
        self._limits = limits
        self._now = now
        self._open: dict[str, _Open] = {}
        self._ended = self._dropped = 0
        self._lock = Lock()  # episodes share their policies, which need not be thread-safe

    def call(self, name: str, body: bytes) -> Reply:
        request = protocol.parse(protocol.CALLS[name], protocol.decode(body))
        if isinstance(request, protocol.StartEpisode) and request.training_enabled:
            self._inbox.require_room()
        with self._lock:
            self._drop_abandoned()
            reply: Reply = getattr(self, f"_{name}")(request)
            return reply

    def counts(self) -> dict[str, int]:
        with self._lock:
            self._drop_abandoned()
            return {"episodes_open": len(self._open), "episodes_ended": self._ended, "episodes_dropped": self._dropped}

    def _start_episode(self, request: protocol.StartEpisode) -> Reply:
        episode_id, most = request.episode_id or uuid.uuid4().hex, self._limits.open_episodes
        if episode_id in self._open:
            raise Refusal(409, f"Episode '{episode_id}' is already open. End it, or choose another id.")
        if len(self._open) >= most:
            raise Refusal(429, f"{most} episodes are open, which is the limit open_episodes. End one first.")
        self._open[episode_id] = _Open(request.training_enabled and self._actor.snapshot.training, self._now())
        return {"episode_id": episode_id}

    def _get_action(self, request: protocol.GetAction) -> Reply:
        parts = [{"path": part.path, "dtype": part.dtype} for part in self._actor.task.actions.parts]
        return {"action": self._act(self._find(request.episode_id), request)} | ({"parts": parts} if parts else {})

    def _log_action(self, request: protocol.LogAction) -> Reply:
        episode, task = self._find(request.episode_id), self._actor.task
        action = read_action(request.action, task.actions)
        if episode.training and task.action_repeat > 1:
            raise Refusal(409, "log_action needs env.action_repeat=1, since one recorded action spans several steps.")
        self._act(episode, request)
        if acting := episode.agent or episode.recorded:
            acting.take_instead(action)
        return {}

    def _log_returns(self, request: protocol.LogReturns) -> Reply:
        episode = self._find(request.episode_id)
        reward, info = read_number(request.reward, "reward"), request.info or {}
        for key in info.keys() & SUCCESS_KEYS:
            info[key] = bool(read_number(info[key], f"info.{key}"))
        self._require_action(episode, "log_returns")
        episode.reward = read_number(episode.reward + reward, "The step's summed reward")
        episode.info = info or episode.info
        return {}

    def _end_episode(self, request: protocol.EndEpisode) -> Reply:
        episode = self._find(request.episode_id)
        observation = read_observation(request.observation, self._actor.task, self._actor.part_ends)
        self._require_action(episode, "end_episode")
        if recorded := episode.recorded:
            with self._dropped_on_failure(request.episode_id):
                recorded.tell(Outcome(observation, episode.reward, request.terminated, True, episode.info))
        del self._open[request.episode_id]
        self._ended += 1
        return {"kept": bool(recorded and self._inbox.put(recorded.experience()))}

    def _act(self, episode: _Open, request: protocol.GetAction) -> Any:
        observation = read_observation(request.observation, self._actor.task, self._actor.part_ends)
        most = self._limits.episode_steps
        if episode.training and episode.steps >= most:
            raise Refusal(409, f"The episode has {most:,} steps, which is the limit episode_steps. Call end_episode.")
        with self._dropped_on_failure(request.episode_id):
            if episode.recorded:
                episode.recorded.tell(Outcome(observation, episode.reward, False, False, episode.info))
            elif episode.training:
                episode.recorded = self._actor.training_episode(observation)
            episode.steps, episode.reward, episode.info = episode.steps + 1, 0.0, {}
            if episode.recorded and not episode.recorded.env.over:
                return episode.recorded.env.action
            # Also where the worker's episode ended before the caller's: on arrival, or at the top's horizon.
            episode.agent = episode.agent or self._actor.agent()
            return episode.agent.act(observation)

    def _find(self, episode_id: str) -> _Open:
        if episode_id not in self._open:
            raise Refusal(
                404,
                f"There is no open episode '{episode_id}'. It was never started, has ended, or was dropped after "
                f"{self._limits.idle_seconds:g} s without a request. Call start_episode.",
            )
        episode = self._open[episode_id]
        episode.last_heard = self._now()
        return episode

    @staticmethod
    def _require_action(episode: _Open, call: str) -> None:
        if not episode.steps:
            raise Refusal(409, f"{call} came before the episode's first action. Call get_action or log_action first.")

    @contextmanager
    def _dropped_on_failure(self, episode_id: str) -> Iterator[None]:
        """A policy or callback that raises takes its episode's worker with it."""
        try:
            yield
        except Exception:
            self._drop(episode_id)
            raise

    def _drop_abandoned(self) -> None:
        oldest = self._now() - self._limits.idle_seconds
        for episode_id in [key for key, episode in self._open.items() if episode.last_heard < oldest]:
            self._drop(episode_id)

    def _drop(self, episode_id: str) -> None:
        self._dropped += 1
        del self._open[episode_id]
