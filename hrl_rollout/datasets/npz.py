"""OGBench's `.npz`, and the variants of it that people have. `docs/datasets.md` lists the keys."""

import math
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.types import Array
from hrl_rollout.datasets.table import Table, check_memory

_STATES = ("observations", "achieved_goals", "desired_goals")
_NUMBERS = (*_STATES, *(f"next_{name}" for name in _STATES), "actions", "rewards")
_FLAGS = ("terminals", "timeouts", "terminations", "successes")
_CHUNK = 2**16  # numbers converted at a time, so that float64 is never held whole


def read_npz(path: Path, has_goals: bool) -> Table:
    arrays = _read_arrays(path)
    never = np.zeros(len(arrays["actions"]), bool)
    terminals, timeouts = arrays.pop("terminals", never), arrays.pop("timeouts", None)
    following = arrays.get("next_observations")
    last = terminals | (never if timeouts is None else timeouts)
    last[-1] = True  # an episode that was cut short
    if following is not None:
        last[:-1] |= (following[:-1] != arrays["observations"][1:]).any(1)
    ends = np.flatnonzero(last)

    # To OGBench, `terminals` marks every end. To D4RL, it marks terminal states.
    true_terminals = timeouts is not None or (following is not None and not has_goals)
    terminated = (terminals if timeouts is None else terminals & ~timeouts)[ends] & true_terminals
    # Where an episode's last row is a step, it needs one more. Without goals, a terminal step does without its state.
    stepped = np.full(len(ends), True) if following is not None else terminated & (not has_goals)
    last_steps = np.where(stepped, ends, ends - 1)
    terminated = arrays.pop("terminations")[last_steps] if "terminations" in arrays else terminated & stepped
    succeeded = arrays.pop("successes")[last_steps] if "successes" in arrays else None

    columns = {}
    for name in (*_STATES, "actions", "rewards"):
        if (column := arrays.pop(name, None)) is not None:
            added = arrays.pop(f"next_{name}", column)[ends[stepped]]
            columns[name] = np.insert(column, ends[stepped] + 1, added, axis=0) if len(added) else column
    if following is not None and "achieved_goals" in columns and "next_achieved_goals" not in _keys(path):
        raise UserError("it has next_observations and achieved_goals. Add next_achieved_goals.")
    return Table(**columns, ends=ends + np.cumsum(stepped), terminated=terminated, succeeded=succeeded)


def write_npz(path: Path, table: Table) -> None:
    """As OGBench's loader expects it, with further keys for what that format leaves out."""
    flags = {name: np.zeros(len(table.actions), bool) for name in ("terminals", "terminations", "successes")}
    flags["terminals"][table.ends] = True
    flags["terminations"][table.ends - 1], flags["successes"][table.ends - 1] = table.terminated, table.succeeded
    with path.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **table.columns(), **flags)


def _keys(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist()]


def _read_arrays(path: Path) -> dict[str, Array]:
    """Numbers as (rows, width) float32, and flags as (rows,) booleans. Every header is checked before any is read."""
    try:
        keys = _keys(path)
        if not ({"observations", "actions"} <= set(keys) and {"terminals", "timeouts"} & set(keys)):
            raise UserError(f"it needs the keys observations, actions and terminals, and has {keys!s:.200}.")
        with zipfile.ZipFile(path) as archive:
            files = {key: archive.open(f"{key}.npy") for key in (*_NUMBERS, *_FLAGS) if key in keys}
            headers = {key: _header(key, file) for key, file in files.items()}
            _check_shapes({key: shape for key, (shape, *_) in headers.items()})
            return {key: _values(key, file, *headers[key]) for key, file in files.items()}
    except UserError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, KeyError, RuntimeError, TokenError) as error:
        raise UserError(f"it is truncated, damaged or no .npz file ({error}). Copy or make it again.") from None


def _header(key: str, file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[np.generic]]:
    read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, fortran_order, dtype = read(file)
    if dtype.kind not in "biuf":
        raise UserError(f"{key} holds {dtype}, and nothing is unpickled. Save it as an array of numbers.")
    return shape, fortran_order, dtype


def _check_shapes(shapes: dict[str, tuple[int, ...]]) -> None:
    check_memory(sum(math.prod(shape) for shape in shapes.values()))
    if not (rows := sum(shapes["observations"][:1])):
        raise UserError("it has no rows.")
    for key, shape in shapes.items():
        wanted = (rows,) if key in (*_FLAGS, "rewards") else shapes.get(key.removeprefix("next_"), shape)
        if shape[:1] != (rows,):
            raise UserError(f"observations has {rows:,} rows, and {key} has the shape {shape}. Make them agree.")
        if math.prod(shape) != math.prod(wanted):
            raise UserError(f"{key} has the shape {shape}, and needs {wanted}.")


def _values(key: str, file: IO[bytes], shape: tuple[int, ...], fortran: bool, dtype: np.dtype[np.generic]) -> Array:
    values = np.empty(math.prod(shape), bool if key in _FLAGS else np.float32)
    for start in range(0, len(values), _CHUNK):
        count = min(_CHUNK, len(values) - start)
        chunk: Array = np.frombuffer(file.read(count * dtype.itemsize), dtype, count)
        if key in _FLAGS and len(odd := np.flatnonzero((chunk != 0) & (chunk != 1))):
            raise UserError(f"{key} is {chunk[odd[0]]} in row {start + odd[0]:,}. Flags are 0 or 1.")
        with np.errstate(over="ignore"):  # infinity is refused later, by its row
            values[start : start + count] = chunk
    if key in _FLAGS:
        return values
    return np.ascontiguousarray(values.reshape(shape, order="F" if fortran else "C").reshape(shape[0], -1))
