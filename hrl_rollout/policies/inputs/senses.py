"""A network policy's convolutions over pictures, and its estimate of the entries that only training may use."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from hrl_rollout.core.communicator import Communicator
from hrl_rollout.core.sensing.layout import Layout
from hrl_rollout.core.sensing.pictures import PATCH, TILE
from hrl_rollout.core.types import Array, State
from hrl_rollout.policies.inputs.normaliser import Normaliser
from hrl_rollout.policies.networks import NUMPY, Mlp, Operations, normalised

CODE_SIZE = 48
_PATCH_FILTERS, _TILE_FILTERS = 16, 32
_ESTIMATOR_HIDDEN = (64,)
_FAINTEST = 32.0  # of 255: a pixel that varies less is not amplified, since that would bring out its noise


@dataclass(frozen=True)
class Encoder(Mlp):
    """A convolution over patches, one over tiles, and a normalised dense layer. `sizes` are its input and output."""

    depth: int = 3

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        tiles = self.sizes[0] // (TILE**2 * self.depth)
        rows = PATCH**2 * self.depth, (TILE // PATCH) ** 2 * _PATCH_FILTERS, tiles * _TILE_FILTERS
        layers = zip(rows, (_PATCH_FILTERS, _TILE_FILTERS, self.sizes[1]), strict=True)
        return [shape for layer in layers for shape in (layer, layer[1:])]

    def __call__(self, weights: Any, x: Any, ops: Operations = NUMPY) -> Any:
        parts, batch = ops.split(weights, self.parts), x.shape[:-1]
        for at in range(0, len(parts), 2):
            x = ops.reshape(ops.relu(x) if at else x, (-1, self.shapes[at][0]))
            x = ops.matmul(x, ops.reshape(parts[at], self.shapes[at])) + parts[at + 1]
        return ops.reshape(normalised(x, ops), (*batch, self.sizes[1]))


class Sensed(NamedTuple):
    """The parts of a state, standardised, each of shape (..., width)."""

    pictures: Any
    vectors: Any
    privileged: Any


class Senses:
    """It `sees` through the network `encoder`. It `estimates` by networks of their own, which no value trains."""

    def __init__(self, layout: Layout, sees: bool, estimates: bool, least_std: float) -> None:
        self.sees, self.estimates = sees and bool(layout.depth), estimates and bool(layout.privileged)
        self._columns = Sensed(layout.pictures, layout.columns(privileged=False), layout.columns(privileged=True))
        pixels, vectors, privileged = layout.pictures.stop - layout.pictures.start, *map(len, self._columns[1:])
        self._scales = Sensed(
            Normaliser(pixels, _FAINTEST), Normaliser(vectors, least_std), Normaliser(privileged, least_std)
        )
        encoder = Encoder((pixels, CODE_SIZE), depth=layout.depth)
        self.networks: dict[str, Mlp] = {"encoder": encoder} if self.sees else {}
        if self.estimates:
            self.networks["estimator"] = Mlp((vectors + CODE_SIZE * bool(pixels), *_ESTIMATOR_HIDDEN, privileged))
            self.networks |= {"estimator/encoder": encoder} if pixels else {}

    def pictures(self, state: Array) -> Any:
        return self._scales.pictures(state[..., self._columns.pictures])

    def sensed(self, state: Array) -> Sensed:
        return Sensed(*(scale(state[..., own]) for scale, own in zip(self._scales, self._columns, strict=True)))

    def estimate(self, network: Callable[..., Any], sensed: Sensed) -> Any:
        """Of `sensed.privileged`, from the rest. `network(name, *inputs)` runs one, in NumPy or in TensorFlow."""
        code = [network("estimator/encoder", sensed.pictures)] if "estimator/encoder" in self.networks else []
        return network("estimator", sensed.vectors, *code)

    def estimated(self, network: Callable[..., Any], state: Array) -> Array:
        """(rows, state), with estimates in place of its privileged entries."""
        state, scale = state.copy(), self._scales.privileged
        state[:, self._columns.privileged] = self.estimate(network, self.sensed(state)) / scale.scale + scale.mean
        return state

    def update_scales(self, state: Array, communicator: Communicator) -> None:
        for scale, columns in zip(self._scales, self._columns, strict=True) if self.networks else ():
            scale.update(state[:, columns], communicator)

    def get_state(self) -> State:
        return {"senses": [scale.get_state() for scale in self._scales]} if self.networks else {}

    def set_state(self, state: State) -> None:
        for scale, saved in zip(self._scales, state["senses"], strict=True) if self.networks else ():
            scale.set_state(saved)
