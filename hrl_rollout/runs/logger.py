"""Rows of metrics to `progress.csv` and TensorBoard."""

import csv
import io
import itertools
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.runs.folder import write_atomically

Row = dict[str, str]


class Logger:
    """Reads the rows of the first `iterations` from disk, and writes nothing until `start`.

    A metric that first appears later gets a new column, which is empty in earlier rows.
    """

    def __init__(self, run: Path, columns: Sequence[str], iterations: int) -> None:
        self.columns = list(columns)
        self._table = run / "progress.csv"
        self._events = _next_event_file(run / "tensorboard")
        self._rows = _read(self._table, self.columns, iterations) if iterations else []
        self._size = 0  # of the table, as this logger left it

    def start(self, step: int) -> None:
        """Drop what was logged after the checkpoint, whose last row is at `step`."""
        self._rewrite()
        earlier = [] if any(self._events.parent.glob("*tfevents*")) else self._rows
        restart = Event(step=step + 1, session_log=SessionLog(status=SessionLog.START))  # hides later steps
        self._append_events([Event(file_version="brain.Event:2"), *map(_event, earlier), restart])

    def log(self, metrics: Mapping[str, float]) -> None:
        row = {name: str(value) if isinstance(value, int) else f"{value:.6g}" for name, value in metrics.items()}
        new = [name for name in row if name not in self.columns]
        if changed := not self._table.exists() or self._table.stat().st_size != self._size:
            self._set_aside()
        if new or changed:
            self.columns += new
            self._rewrite()
        with self._table.open("a", newline="", encoding="utf-8") as file:
            csv.DictWriter(file, self.columns).writerow(row)
            file.flush()
            os.fsync(file.fileno())  # the checkpoint that follows counts on this row
            self._size = file.tell()
        self._rows.append(row)
        self._append_events([_event(row)])

    def _rewrite(self) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, self.columns)
        writer.writeheader()
        writer.writerows(self._rows)
        write_atomically(self._table, content := text.getvalue().encode())
        self._size = len(content)

    def _set_aside(self) -> None:
        if self._table.exists():
            names = (self._table.with_name(f"progress-{number}.damaged") for number in itertools.count(1))
            kept = self._table.rename(next(path for path in names if not path.exists()))
            warn(f"progress.csv was changed while the run trained, and is written again. It is kept as {kept.name}.")

    def _append_events(self, events: Iterable[Event]) -> None:
        self._events.parent.mkdir(exist_ok=True)
        with self._events.open("ab") as file:
            for event in events:
                event.wall_time = time.time()
                RecordWriter(file).write(event.SerializeToString())


def _next_event_file(folder: Path) -> Path:
    """A running TensorBoard never reads a file's start again, and moves on only to a name that sorts later."""
    stamps = [path.name.split(".")[3] for path in folder.glob("events.out.tfevents.*")]
    stamp = max([int(time.time()), *(int(stamp) + 1 for stamp in stamps if stamp.isdecimal())])
    return folder / f"events.out.tfevents.{stamp:010d}.hrl_rollout"


def _event(row: Mapping[str, str]) -> Event:
    values = [Summary.Value(tag=name, simple_value=float(value)) for name, value in row.items() if value]
    return Event(
        step=int(row["env_steps"]) + int(float(row.get("offline_updates") or 0)), summary=Summary(value=values)
    )


def _read(path: Path, columns: Sequence[str], iterations: int) -> list[Row]:
    """The rows up to that iteration. A table that could not be written back whole is refused."""
    try:
        text = path.read_text("utf-8-sig") if path.exists() else ""
        finished, _, _ = text.rpartition("\n")  # a kill may have cut the last line short
        table = csv.DictReader(finished.splitlines())
        if text and not {"iteration", "env_steps"} <= set(table.fieldnames or ()):
            raise ValueError("its first line does not name the columns, with commas between them")
        rows = [row for row in table if int(row["iteration"]) <= iterations]
        rows.sort(key=lambda row: int(row["iteration"]))
        for row in rows:
            _event(row)  # every cell is a number
            if foreign := [name for name, value in row.items() if value and name not in columns]:
                raise ValueError(f"the run has no column {foreign[0]}")
        if rows and int(rows[-1]["iteration"]) < iterations:
            raise ValueError(f"it ends before iteration {iterations}")
    except (ValueError, TypeError, csv.Error) as error:
        raise UserError(
            f"{path} is not as the run wrote it ({error!s:.200}). Restore it from a copy, or move it away to go on "
            "without its rows."
        ) from None
    if not rows:
        warn(f"The first {iterations} rows of progress.csv are gone. Training goes on from the checkpoint.")
    return [{name: row.get(name) or "" for name in columns} for row in rows]
