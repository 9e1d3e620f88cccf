"""The last two checkpoints and the best policy.

    state-000012.npz            everything but replay, and the list of its replay segments
    replay/000012-0-0.npz       the rows that one buffer gained before checkpoint 12
    best.npz                    the policies that tested best

A state file is written last and atomically, so a checkpoint exists whole or not at all.
"""

import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from hrl_rollout.core.environment import Reward
from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.core.runtime.packing import pack, unpack
from hrl_rollout.core.types import Array, State
from hrl_rollout.replay.buffer import Buffers, Rows
from hrl_rollout.runs import upgrade
from hrl_rollout.runs.folder import write_atomically


class _Damaged(Exception):
    pass


class Checkpoints:
    def __init__(self, run: Path) -> None:
        self._folder = run / "checkpoints"
        self._number = 0
        self._segments: dict[str, list[list[dict[str, Any]]]] = {}  # by policy and shard, oldest first
        self._in_use: set[str] = set()  # the segments of the newest checkpoint
        self._damaged: list[Path] = []

    def save(self, state: State, buffers: Buffers) -> None:
        for path in self._damaged:  # kept for inspection, and out of the way
            path.replace(path.with_suffix(".damaged"))
        self._damaged = []
        number = self._number + 1
        segments = {
            name: [
                self._save_new_rows(name, shard, rows, f"{number:06d}-{index}-{shard}.npz")
                for shard, rows in enumerate(shards)
            ]
            for index, (name, shards) in enumerate(buffers.items())
        }
        self._write(f"state-{number:06d}.npz", state | {"replay": segments})

        in_use = _files(segments)
        for path in [*self._states()[2:], *self._folder.rglob(".*.partial")]:  # a kill leaves the latter
            path.unlink()
        for path in self._folder.glob("replay/*.npz"):
            if path.name not in in_use and path.name not in self._in_use:
                path.unlink()
        self._number, self._segments, self._in_use = number, segments, in_use

    def latest(self, with_replay: bool = True) -> State | None:
        """The newest whole checkpoint, or None if the run ended before its first."""
        problems: list[str] = []
        self._damaged = []
        for path in self._states():
            try:
                state = self._read(path.name)
                for name in _files(state["replay"]) if with_replay else ():
                    self._read(f"replay/{name}")
            except _Damaged as error:
                problems.append(str(error))
                self._damaged.append(path)
                continue
            if problems:
                warn(f"{' '.join(problems)} Falling back to the checkpoint before, {path.name}.")
            self._number = int(path.stem.removeprefix("state-"))
            self._in_use = _files(state["replay"])
            return state
        if problems:
            raise UserError(f"No checkpoint is whole. {' '.join(dict.fromkeys(problems))} Restore them from a copy.")
        return None

    def restore_replay(self, state: State, buffers: Buffers, reward: Reward | None = None) -> None:
        def columns(file: str) -> dict[str, Array]:
            return upgrade.replay_columns(self._read(f"replay/{file}"), reward)

        for name, shards in buffers.items():
            saved = state["replay"][name]
            if len(saved) == len(shards):
                self._segments[name] = saved
                for rows, segments in zip(shards, saved, strict=True):
                    for segment in segments:
                        rows.restore(segment["end"], columns(segment["file"]))
            else:
                self._deal(map(columns, sorted(_files({name: saved}))), shards)

    def save_best(self, state: State) -> None:
        self._write("best.npz", state)

    def best(self) -> State:
        """The best policies, or the latest if none has been tested."""
        if self.has_best():
            return self._read("best.npz")
        last = self.last()
        if last["best"] is not None or (self._folder / "best.npz").exists():
            warn(f"{self._folder / 'best.npz'} is damaged or missing. Falling back to the latest checkpoint.")
        return last

    def last(self) -> State:
        """The latest checkpoint, with its policies where `best` has them."""
        if state := self.latest(with_replay=False):
            return with_policies(state)
        self.refuse_if_lost()
        raise UserError(f"{self._folder.parent} has no checkpoint yet. Run: hrl-rollout resume {self._folder.parent}")

    def has_best(self) -> bool:
        try:
            return bool(self._read("best.npz"))
        except _Damaged:
            return False

    def retire_best(self) -> Path | None:
        """Move `best.npz` to where nothing loads it, and return that place."""
        best = self._folder / "best.npz"
        return best.replace(self._folder / f"best-until-{self._number:06d}.npz") if best.exists() else None

    def refuse_if_lost(self) -> None:
        """For a run without state files. All its other files come after the first, so any shows that there was one."""
        run = self._folder.parent
        if any(self._folder.glob("[!.]*")) or (run / "progress.csv").exists() or (run / "tensorboard").exists():
            raise UserError(
                f"The run's state files, {self._folder / 'state-N.npz'}, are gone. Restore them from a copy, or start "
                f"a new run with: hrl-rollout train {run / 'config.yaml'}"
            )

    def _save_new_rows(self, name: str, shard: int, rows: Rows, file: str) -> list[dict[str, Any]]:
        earlier = self._segments[name][shard] if name in self._segments else []
        saved = earlier[-1]["end"] if earlier else 0
        first, end = rows.first, rows.end
        segments = [segment for segment in earlier if segment["end"] > first]
        if end > saved:
            self._write(f"replay/{file}", {"columns": rows.since(saved)})
            segments.append({"file": file, "end": end})
        return segments

    def _deal(self, segments: Iterable[dict[str, Array]], shards: Sequence[Rows]) -> None:
        """Share out whole episodes among another number of shards. The next checkpoint writes them anew."""
        dealt = 0
        for columns in segments:
            episode = np.cumsum(columns["t"] == 0)  # 0 for the rest of one whose start was overwritten
            for shard, rows in enumerate(shards):
                if (own := (episode > 0) & ((dealt + episode) % len(shards) == shard)).any():
                    rows.restore(rows.end + int(own.sum()), {name: column[own] for name, column in columns.items()})
            dealt += episode[-1]

    def _states(self) -> list[Path]:
        states = [path for path in self._folder.glob("state-*.npz") if path.stem.removeprefix("state-").isdecimal()]
        return sorted(states, key=lambda path: (len(path.name), path.name), reverse=True)

    def _write(self, name: str, state: State) -> None:
        write_atomically(self._folder / name, pack(state | {"format": upgrade.FORMAT}))

    def _read(self, name: str) -> State:
        path = self._folder / name
        try:
            state: State = unpack(path.read_bytes())
        except (OSError, EOFError, ValueError, KeyError, RuntimeError, SyntaxError, TokenError, zipfile.BadZipFile):
            raise _Damaged(f"{path} is damaged or missing.") from None
        upgrade.check_format(state["format"], path)
        upgrade.checkpoint(state)
        return state


def with_policies(state: State) -> State:
    rounds = state["rounds"]
    policies = {name: student["policy"] for name, student in rounds["students"].items()}
    return state | {"policies": policies, "noise": rounds["noise"]}


def _files(segments: Mapping[str, Sequence[Sequence[Mapping[str, Any]]]]) -> set[str]:
    return {segment["file"] for shards in segments.values() for shard in shards for segment in shard}
