"""Local inference: the server's episodes, run inside the client."""

import atexit
import base64
import time
from functools import cache
from threading import Lock, Thread

from hrl_rollout.config.models import Config
from hrl_rollout.core.runtime.packing import unpack
from hrl_rollout.core.task import Task
from hrl_rollout.serving.actor import Actor, Snapshot
from hrl_rollout.serving.connection import Connection
from hrl_rollout.serving.episodes import Episodes, Reply
from hrl_rollout.serving.inbox import Inbox
from hrl_rollout.serving.protocol import BUSY, Limits, Refusal
from hrl_rollout.serving.samples import write_samples


class LocalInference:
    """Answers calls without the network. A thread ships finished episodes and fetches new weights."""

    def __init__(self, connection: Connection, update_interval: float) -> None:
        setup = connection.call("connect", b"{}")
        self._connection = connection
        self._server = setup["server"]
        self._update_interval = update_interval
        snapshot = self._fetch(None)
        assert snapshot is not None
        self._actor = Actor(Config.parse(setup["config"]), Task.parse(setup["task"]), snapshot, setup["client"])
        self._actor.part_ends = cache(lambda: connection.get("parts")["ends"])
        self._outbox = Inbox(1)
        self._episodes = Episodes(self._actor, self._outbox, Limits.parse(setup["limits"]))
        self._refreshing = Lock()
        self._failure: Exception | None = None
        self._failure_told = False
        self._shipped = 0
        self._thread = Thread(target=self._keep_in_touch, name="shipping", daemon=True)
        self._thread.start()
        atexit.register(self.close)  # a script that just ends still delivers its last episode

    def call(self, name: str, body: bytes) -> Reply:
        while True:
            self._raise_failure()
            try:
                return self._episodes.call(name, body)
            except Refusal as refusal:
                if refusal.status != BUSY:
                    raise

    def refresh(self) -> None:
        with self._refreshing:
            self._actor.snapshot = self._fetch(self._actor.snapshot.version) or self._actor.snapshot

    def close(self) -> None:
        """Deliver every finished episode, or raise."""
        atexit.unregister(self.close)
        self._outbox.close()
        self._thread.join()
        if not self._failure_told and self._shipped < self._outbox.accepted:
            self._raise_failure()

    def _raise_failure(self) -> None:
        if self._failure:
            self._failure_told = True
            raise self._failure

    def _keep_in_touch(self) -> None:
        due = time.monotonic() + self._update_interval
        try:
            while (finished := self._outbox.take()) or not self._outbox.closed or len(self._outbox):
                for experience in finished:
                    self._connection.call("samples", write_samples(experience))
                    self._shipped += 1
                if not self._outbox.closed and (finished or time.monotonic() >= due):
                    self.refresh()
                    due = time.monotonic() + self._update_interval
        except Exception as error:
            self._failure = error

    def _fetch(self, known: int | None) -> Snapshot | None:
        reply = self._connection.get(f"weights?known={known}")
        if reply["server"] != self._server:
            raise ConnectionError("The policy server was restarted, perhaps with another run. Make a new client.")
        return Snapshot(*unpack(base64.b64decode(reply["snapshot"]))) if reply["snapshot"] else None
