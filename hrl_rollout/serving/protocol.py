"""What server and client agree on: the requests, their limits, and how one is refused."""

import json
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StrictBool
from pydantic_core import from_json

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.settings import Count, Positive, Settings
from hrl_rollout.rollout.worker import MAX_EPISODE_LENGTH

TOKEN_VARIABLE = "HRL_ROLLOUT_TOKEN"
MAX_NESTING = 16
MAX_MAGNITUDE = 1e9  # a learner squares what it is given, twice, in single precision
BUSY = 503
"""The one status that means: send the same request again."""

EpisodeId = Annotated[str, Field(pattern=r"^[\w.:-]{1,128}$")]


class Refusal(UserError):
    """A request that was turned down. `status` is the HTTP status, also in local inference."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Limits(Settings):
    body_bytes: Count = 2**20
    """The body of any request but `samples`."""
    samples_bytes: Count = 2**25
    """One episode, as a client with local inference ships it."""
    open_episodes: Count = 64
    """Episodes that have started and not ended."""
    episode_steps: Count = Field(default=10_000, le=MAX_EPISODE_LENGTH)
    """Actions in one training episode."""
    idle_seconds: Positive = 600
    """An episode without a request for this long counts as abandoned, and is dropped."""


class StartEpisode(Settings):
    episode_id: EpisodeId | None = None
    training_enabled: StrictBool = True


class GetAction(Settings):
    episode_id: EpisodeId
    observation: Any


class LogAction(GetAction):
    action: Any


class LogReturns(Settings):
    episode_id: EpisodeId
    reward: Any
    info: dict[str, Any] | None = None


class EndEpisode(GetAction):
    terminated: StrictBool = False


CALLS: dict[str, type[Settings]] = {
    "start_episode": StartEpisode,
    "get_action": GetAction,
    "log_action": LogAction,
    "log_returns": LogReturns,
    "end_episode": EndEpisode,
}


def check_token(token: str | None) -> None:
    if token and not (token.isascii() and token.isprintable() and " " not in token):
        raise UserError("A token travels in a header, so it may hold only printable ASCII, without spaces.")


def encode(value: object) -> bytes:
    """JSON, with arrays as lists. NaN is written out, so that a refusal can say where it is."""

    def plain(other: object) -> object:
        return other.tolist() if isinstance(other, np.ndarray | np.generic) else str(other)

    return json.dumps(value, default=plain, separators=(",", ":")).encode()


def decode(body: bytes) -> dict[str, Any]:
    too_deep = Refusal(400, f"The body is nested more than {MAX_NESTING} deep.")
    try:
        data = from_json(body or b"{}")
    except ValueError as error:
        raise too_deep if "recursion" in str(error) else Refusal(400, f"The body is not JSON: {error}.") from None
    if not isinstance(data, dict):
        raise Refusal(400, "The body must be a JSON object.")
    layer: list[Any] = [data]
    for _ in range(MAX_NESTING):
        children = (node.values() if isinstance(node, dict) else node for node in layer)
        layer = [child for nodes in children for child in nodes if isinstance(child, list | dict)]
    if layer:
        raise too_deep
    return data


def parse(kind: type[Settings], data: object) -> Any:
    try:
        return kind.parse(data)
    except UserError as error:
        raise Refusal(422, str(error)[:500]) from None
