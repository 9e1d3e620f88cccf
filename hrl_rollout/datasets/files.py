"""The arrays of an `.npz` or an HDF5 file, under this package's names. `docs/datasets.md` lists them."""

import math
import zipfile
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from hrl_rollout.core.errors import UserError, missing_extra
from hrl_rollout.core.types import Array
from hrl_rollout.datasets.table import check_memory

STATES = ("observations", "achieved_goals", "desired_goals")
ENDS = ("terminals", "timeouts", "truncations", "terminations", "dones")
FLAGS = (*ENDS, "successes", "masks", "valids")
_NUMBERS = (*STATES, *(f"next_{name}" for name in STATES), "actions", "rewards")
_HER = {"o": "observations", "ag": "achieved_goals", "g": "desired_goals", "u": "actions"}
_CHUNK = 2**16  # numbers converted at a time, so that float64 is never held whole


def read_arrays(path: Path, info_keys: Sequence[str]) -> dict[str, Array]:
    """Numbers as float32 and flags as booleans. Every header is checked before any array is read."""
    read = _read_hdf5 if path.suffix.lower() in (".h5", ".hdf5") else _read_npz
    try:
        return read(path, info_keys)
    except UserError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, KeyError, RuntimeError, TokenError) as error:
        raise UserError(f"it is truncated, damaged or no .npz or HDF5 file ({error}). Copy or make it again.") from None


def _wanted(keys: Collection[str], info_keys: Sequence[str]) -> dict[str, str]:
    """From each name to the file's key for it."""
    names = {name: name for name in (*_NUMBERS, *FLAGS, *(f"infos/{key}" for key in info_keys))}
    names = _HER | {f"info_{key}": f"infos/{key}" for key in info_keys} if {"o", "u"} <= set(keys) else names
    wanted = {name: key for key, name in names.items() if key in keys}
    if not {"observations", "actions"} <= wanted.keys():
        raise UserError(f"it needs the keys observations and actions, or HER's o and u, and has {list(keys)!s:.200}.")
    return wanted


def _read_npz(path: Path, info_keys: Sequence[str]) -> dict[str, Array]:
    with zipfile.ZipFile(path) as archive:
        keys = [name.removesuffix(".npy") for name in archive.namelist()]
        files = {name: archive.open(f"{key}.npy") for name, key in _wanted(keys, info_keys).items()}
        headers = {name: _header(file) for name, file in files.items()}
        _check({name: (shape, dtype) for name, (shape, _, dtype) in headers.items()})
        return {name: _as_flags(name, _values(file, *headers[name])) for name, file in files.items()}


def _read_hdf5(path: Path, info_keys: Sequence[str]) -> dict[str, Array]:
    try:
        import h5py
    except ImportError:
        raise missing_extra("An HDF5 dataset", "datasets") from None
    with h5py.File(path, "r") as file:
        found: dict[str, Any] = {}
        file.visititems(found.__setitem__)  # which follows no link to another file
        found = {key: each for key, each in found.items() if isinstance(each, h5py.Dataset) and each.shape}
        stored = {name: found[key] for name, key in _wanted(found, info_keys).items()}
        _check({name: (each.shape, each.dtype) for name, each in stored.items()})
        # HDF5 converts as it reads, but not its booleans.
        arrays = {name: each if each.dtype == bool else each.astype(np.float32) for name, each in stored.items()}
        return {name: _as_flags(name, np.asarray(each[()], np.float32)) for name, each in arrays.items()}


def _check(headers: dict[str, tuple[tuple[int, ...], np.dtype[np.generic]]]) -> None:
    for name, (_, dtype) in headers.items():
        if dtype.kind not in "biuf":
            raise UserError(f"{name} holds {dtype}, and nothing is unpickled. Save it as an array of numbers.")
    check_memory(sum(math.prod(shape) for shape, _ in headers.values()))


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[np.generic]]:
    return (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0)(file)


def _values(file: IO[bytes], shape: tuple[int, ...], fortran: bool, dtype: np.dtype[np.generic]) -> Array:
    values = np.empty(math.prod(shape), np.float32)
    for start in range(0, len(values), _CHUNK):
        count = min(_CHUNK, len(values) - start)
        with np.errstate(over="ignore"):  # infinity is refused later, by its row
            values[start : start + count] = np.frombuffer(file.read(count * dtype.itemsize), dtype, count)
    return np.ascontiguousarray(values.reshape(shape, order="F" if fortran else "C"))


def _as_flags(name: str, values: Array) -> Array:
    if name not in FLAGS:
        return values
    if len(odd := np.flatnonzero((values != 0) & (values != 1))):
        raise UserError(f"{name} is {values.flat[odd[0]]:g} in row {odd[0]:,}. Flags are 0 or 1.")
    return values.astype(bool)
