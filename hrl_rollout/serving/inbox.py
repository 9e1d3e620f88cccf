"""Finished episodes on their way to the learner."""

from threading import Condition

from hrl_rollout.core.batch import Experience
from hrl_rollout.serving.protocol import BUSY, Refusal

PATIENCE_S = 0.25  # then a waiting thread goes back to see whether it is still wanted


class Inbox:
    """Bounded at the door: no episode starts while a round is waiting, and none that has started is turned away.

    So it holds at most one round plus the open episodes, and clients cannot outrun the learner.
    """

    def __init__(self, round_size: int) -> None:
        self.accepted = 0
        self.closed = False
        self._round_size = round_size
        self._waiting: list[Experience] = []
        self._changed = Condition()

    def __len__(self) -> int:
        return len(self._waiting)

    def require_room(self) -> None:
        with self._changed:
            if not self._changed.wait_for(lambda: self.closed or len(self) < self._round_size, PATIENCE_S):
                raise Refusal(BUSY, "The learner is still busy with earlier episodes. Send this again.")

    def put(self, experience: Experience, needs_room: bool = False) -> bool:
        """Whether it was taken, which it is until the inbox closes."""
        with self._changed:
            if needs_room:
                self.require_room()
            if self.closed:
                return False
            self._waiting.append(experience)
            self.accepted += 1
            self._changed.notify_all()
            return True

    def take(self) -> list[Experience]:
        """One round, or nothing if none fills up soon. Once closed, all that is left."""
        with self._changed:
            if not self._changed.wait_for(lambda: self.closed or len(self) >= self._round_size, PATIENCE_S):
                return []
            count = len(self) if self.closed else self._round_size
            taken, self._waiting = self._waiting[:count], self._waiting[count:]
            self._changed.notify_all()
            return taken

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify_all()
