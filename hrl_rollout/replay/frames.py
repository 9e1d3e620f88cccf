"""A replay buffer for states with pictures."""

from bisect import bisect_left
from collections.abc import Mapping

import numpy as np

from hrl_rollout.core.types import Array
from hrl_rollout.replay.buffer import ReplayBuffer

_STATES = ("obs", "new_obs")


class FrameBuffer(ReplayBuffer):
    """Keeps each frame once, as bytes, in a ring of its own. A row holds the number of its first, and goes with it."""

    def __init__(self, capacity: int, flags: tuple[str, ...], pictures: slice) -> None:
        super().__init__(capacity, flags)
        self._pictures = pictures
        self._frames = ReplayBuffer(capacity + 1)

    def add(self, columns: Mapping[str, Array]) -> None:
        """Whole states, or what `since` gave."""
        columns = dict(columns)
        if "frames" not in columns:
            pairs = np.stack([columns[name][:, self._pictures] for name in _STATES], 1)
            columns["frames"] = np.rint(pairs).clip(0, 255).astype(np.uint8)
            columns |= {name: np.delete(columns[name], self._pictures, 1) for name in _STATES}
        pairs, ring = columns.pop("frames"), self._frames
        new = np.ones(pairs.shape[:2], bool)  # a row mostly starts with the frame that the one before ended with
        new[1:, 0] = (pairs[1:, 0] != pairs[:-1, 1]).any(1)
        new[0, 0] = not len(ring) or (pairs[0, 0] != ring.get("pixels", ring.end - 1)).any()
        columns["frame"] = ring.end + np.cumsum(new.sum(1)) - 2
        ring.add({"pixels": pairs[new]})
        super().add(columns)

    def get(self, column: str, numbers: Array | int) -> Array:
        values, start = super().get(column, numbers), self._pictures.start
        if column not in _STATES:
            return values
        pixels = self._frames.get("pixels", super().get("frame", numbers) + _STATES.index(column))
        return np.concatenate([values[..., :start], pixels, values[..., start:]], -1)

    def since(self, number: int) -> dict[str, Array]:
        columns = super().since(number)
        if columns:
            columns["frames"] = self._frames.get("pixels", columns.pop("frame")[:, None] + np.arange(2))
        return columns

    def _drop_old_rows(self) -> None:
        held = range(self.first, self.end)
        self.first += bisect_left(held, self._frames.first, key=lambda row: int(self.get("frame", row)))
        super()._drop_old_rows()
