"""A picture as a state holds it: averaged down, in whole numbers from 0 to 255, and tile by tile.

A tile is 2×2 patches, each of 4×4 pixels. In that order a convolution whose stride is its size is a matrix product.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from hrl_rollout.core.settings import Settings
from hrl_rollout.core.types import Array

PATCH, TILE = 4, 8  # pixels a side
_LONGEST_SIDE = 32  # pixels, after averaging


class Picture(Settings):
    planes: int
    """What comes before the rows: channels, or stacked frames."""
    height: int
    width: int
    channels: int
    brightest: float

    @property
    def depth(self) -> int:
        return self.planes * self.channels

    @property
    def factor(self) -> int:
        """So many pixels a side are averaged into one."""
        return min(math.ceil(max(self.height, self.width) / _LONGEST_SIDE), self.height, self.width)

    def tiled(self, rows: Any, depth: int) -> Any:
        """(rows, the picture's numbers) to (rows, tiles × 64 × depth). The export traces this."""
        factor = self.factor
        height, width = self.height // factor, self.width // factor
        whole = rows.reshape(-1, self.planes, self.height, self.width, self.channels)
        blocks = whole[:, :, : height * factor, : width * factor].reshape(-1, factor, width * factor * self.channels)
        sums = blocks.sum(1).reshape(-1, factor, self.channels).sum(1).reshape(len(rows), -1)
        small = np.rint(sums * np.float32(255 / self.brightest / factor**2)).clip(0, 255)
        return small.take(_tile_order(self, depth), -1)

    def size(self, depth: int) -> int:
        return len(_tile_order(self, depth))


@cache
def _tile_order(picture: Picture, depth: int) -> Array:
    """Of the averaged picture's numbers. Its edges repeat to fill the last tiles, and its channels to fill `depth`."""
    height, width = picture.height // picture.factor, picture.width // picture.factor
    places = np.arange(height * width * picture.depth).reshape(picture.planes, height, width, picture.channels)
    places = np.moveaxis(places, 0, 2).reshape(height, width, -1)[..., np.arange(depth) % picture.depth]
    places = np.pad(places, [(0, -height % TILE), (0, -width % TILE), (0, 0)], "edge")
    down, across = ((side // TILE, TILE // PATCH, PATCH) for side in places.shape[:2])
    return places.reshape(*down, *across, depth).transpose(0, 3, 1, 4, 2, 5, 6).ravel()
