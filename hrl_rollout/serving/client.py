"""The client for a simulator or robot that drives the loop itself."""

import os
from collections.abc import Mapping
from functools import reduce
from operator import getitem
from typing import Any, Literal, Self

import numpy as np

from hrl_rollout.core.actions import nested
from hrl_rollout.core.errors import UserError
from hrl_rollout.serving.episodes import Reply
from hrl_rollout.serving.protocol import TOKEN_VARIABLE, encode


class PolicyClient:
    """Talks to `hrl-rollout serve`. `docs/serving.md` is its manual.

    A refused call raises a ValueError with the HTTP `status`. A server that is silent for `timeout`
    seconds raises ConnectionError. Local inference fetches weights after each episode that it ships,
    and otherwise every `update_interval` seconds.
    """

    def __init__(
        self,
        address: str = "http://127.0.0.1:9900",
        inference_mode: Literal["remote", "local"] = "remote",
        update_interval: float = 1.0,
        *,
        token: str | None = None,
        timeout: float = 30.0,
    ) -> None:
        # Imported here, so that naming this class does not need the extra.
        from hrl_rollout.serving.connection import Connection
        from hrl_rollout.serving.local import LocalInference

        if inference_mode not in ("remote", "local"):
            raise UserError(f"inference_mode is remote or local, not '{inference_mode}'.")
        if not (update_interval > 0 and timeout > 0):
            raise UserError("update_interval and timeout are seconds, above 0.")
        self._closed = False
        self._connection = Connection(address, token or os.environ.get(TOKEN_VARIABLE), timeout)
        try:
            self._local = LocalInference(self._connection, update_interval) if inference_mode == "local" else None
        except Exception:
            self._connection.close()
            raise

    def start_episode(self, episode_id: str | None = None, training_enabled: bool = True) -> str:
        """Returns the episode's id. Without training, it neither explores nor is learned from.

        A training episode waits here while the learner is behind.
        """
        return str(self._call("start_episode", episode_id=episode_id, training_enabled=training_enabled)["episode_id"])

    def get_action(self, episode_id: str, observation: Any) -> Any:
        """An array, or an int for a Discrete space. One with parts comes as that space has it."""
        reply = self._call("get_action", episode_id=episode_id, observation=observation)
        action = reply["action"]
        if parts := reply.get("parts"):
            arrays = [np.array(reduce(getitem, part["path"], action), part["dtype"])[()] for part in parts]
            return nested([part["path"] for part in parts], arrays)
        return action if isinstance(action, int) else np.array(action, np.float32)

    def log_action(self, episode_id: str, observation: Any, action: Any) -> None:
        """Instead of `get_action`: tell of an action that the caller chose itself."""
        self._call("log_action", episode_id=episode_id, observation=observation, action=action)

    def log_returns(self, episode_id: str, reward: float, info: Mapping[str, Any] | None = None) -> None:
        """Add to the reward of the last action, which is 0 otherwise."""
        self._call("log_returns", episode_id=episode_id, reward=reward, info=dict(info or {}))

    def end_episode(self, episode_id: str, observation: Any, terminated: bool = False) -> None:
        """`terminated` says that the last observation is a terminal state, and not just where time ran out."""
        self._call("end_episode", episode_id=episode_id, observation=observation, terminated=bool(terminated))

    def update_policy_weights(self) -> None:
        """Fetch the server's weights now, for the episodes to come. Remote inference always has them."""
        if self._local:
            self._local.refresh()

    def status(self) -> dict[str, Any]:
        """The server's counts of episodes, and whether it is still `training`."""
        return self._connection.get("status")

    def close(self) -> None:
        """Deliver the finished episodes that local inference still holds, and disconnect."""
        self._closed = True
        try:
            if self._local:
                self._local.close()
        finally:
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _call(self, name: str, **arguments: Any) -> Reply:
        if self._closed:
            raise UserError("This client is closed. Make a new one.")
        return (self._local or self._connection).call(name, encode(arguments))
