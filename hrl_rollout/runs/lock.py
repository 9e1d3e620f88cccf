"""One writer per run folder, also on file systems without `flock`."""

import errno
import os
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, SoftFileLease, Timeout

from hrl_rollout.core.errors import RunError, UserError

_DYING_S = 1.0  # ranks outlive a killed launcher by a moment, and hold the lock until then
_LEASE_S = 20.0  # every version must agree on this
_HEARTBEAT_S = 1.0
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)


class RunLock:
    """The system drops a `flock` with its process, however that ends. Without one, the holder renews a lease."""

    def __init__(self, run: Path) -> None:
        self._run = run
        self._file = run / ".lock"
        self._made_file = False
        # filelock's own fallback never frees the lock of a process that was killed on another node.
        self._flock = FileLock(self._file, thread_local=False, fallback_to_soft=False)
        self._lease: SoftFileLease | None = None

    def acquire(self) -> None:
        self._made_file = not os.path.lexists(self._file)
        try:
            if not self._take_flock():
                self._take_lease()
        except Timeout:
            raise UserError(f"Another process is training in {self._run}. Stop it first, or wait for it.") from None

    def check(self) -> None:
        """A holder that was suspended for long may have lost its lease."""
        if self._lease and (lost := self._lease.compromise) and lost.reason != "refresh-failed":
            raise RunError(f"Another process took over {self._run}, or its .lease was deleted, so this one stops.")

    def release(self, without_trace: bool = False) -> None:
        if without_trace and self._made_file:
            with suppress(OSError):  # Windows deletes no open file
                self._file.unlink()
        self._flock.release()
        if self._lease:
            self._lease.release()

    def _take_flock(self) -> bool:
        try:
            self._flock.acquire(_DYING_S)
        except OSError as error:
            if error.errno not in _NO_FLOCK:
                raise
            return False
        return True

    def _take_lease(self) -> None:
        """A dead holder's lease is free at once on its own node, and elsewhere once it is seen to run out."""
        marker = self._run / ".lease"
        lease = SoftFileLease(marker, lease_duration=_LEASE_S, heartbeat_interval=_HEARTBEAT_S, thread_local=False)
        renewals, deadline = set(), time.monotonic() + 2 * _LEASE_S
        while not lease.is_locked:
            try:
                lease.acquire(_DYING_S)
            except Timeout:
                with suppress(FileNotFoundError):
                    renewals.add(marker.stat().st_mtime_ns)
                if len(renewals) > 1:
                    raise
                if time.monotonic() > deadline:
                    raise UserError(
                        f"{marker} is neither renewed nor free. If nothing trains there, delete it."
                    ) from None
        self._lease = lease
