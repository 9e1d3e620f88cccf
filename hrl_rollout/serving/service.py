"""What the server answers, apart from how requests reach it."""

import base64
import uuid
from itertools import count
from pathlib import Path
from typing import Self

from hrl_rollout.config.models import Config
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.runtime.packing import pack
from hrl_rollout.core.types import DEFAULT_POLICY, State
from hrl_rollout.runs.loading import open_run
from hrl_rollout.serving.actor import Actor, Snapshot
from hrl_rollout.serving.episodes import Episodes, Reply
from hrl_rollout.serving.inbox import Inbox
from hrl_rollout.serving.protocol import Limits
from hrl_rollout.serving.samples import SampleReader


class Service:
    def __init__(self, actor: Actor, inbox: Inbox, limits: Limits) -> None:
        self.limits = limits
        self.episodes = Episodes(actor, inbox, limits)
        self._actor = actor
        self._inbox = inbox
        self._reader = SampleReader(actor, limits)
        self._clients = count(1)
        self._id = uuid.uuid4().hex

    @classmethod
    def from_run(cls, path: str | Path, limits: Limits) -> Self:
        """Act with a run's best checkpoint, and learn nothing."""
        config, policies, *_ = open_run(path)
        if config.multiagent:
            raise UserError("`serve` works with one agent, and this run has several. Use hrl_rollout.load for it.")
        snapshot = Snapshot(0, False, {name: policy.get_state() for name, policy in policies.items()})
        inbox = Inbox(1)
        inbox.close()
        return cls(Actor(config, policies[DEFAULT_POLICY].task, snapshot), inbox, limits)

    def status(self) -> Reply:
        return self.episodes.counts() | {
            "episodes_kept": self._inbox.accepted,
            "episodes_waiting": len(self._inbox),
            "training": not self._inbox.closed,
            "version": self._actor.snapshot.version,
        }

    def spaces(self) -> Reply:
        return {"task": self._actor.task.model_dump(mode="json"), "limits": self.limits.model_dump()}

    def parts(self) -> Reply:
        return {"ends": self._actor.part_ends()}

    def connect(self) -> Reply:
        """What a client needs to build its own worker."""
        config = _for_acting(self._actor.config)
        return self.spaces() | {"config": config, "client": next(self._clients), "server": self._id}

    def weights(self, known_version: str | None) -> Reply:
        snapshot = self._actor.snapshot
        packed = None if known_version == str(snapshot.version) else base64.b64encode(pack(snapshot)).decode()
        return {"server": self._id, "version": snapshot.version, "snapshot": packed}

    def samples(self, body: bytes) -> Reply:
        self._inbox.require_room()  # before the work of reading them
        return {"kept": self._inbox.put(self._reader.read(body), needs_room=True)}


def _for_acting(config: Config) -> State:
    """Without the environment's arguments, which may be private, or a learner whose module loads TensorFlow."""
    data = config.model_dump(mode="json")
    data["env"] |= {"kwargs": {}, "wrappers": []}
    for level in data["levels"]:
        level["learner"] = level["learner"] and {}
    return data
