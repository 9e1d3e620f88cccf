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

_COUNTS = ("iteration", "env_steps")


class Logger:
    """Reads the rows of the first `iterations` from disk, and writes nothing until `start`.

    A metric that first appears later gets a new column, which is empty in earlier rows.
    """

    def __init__(self, run: Path, columns: Sequence[str], iterations: int) -> None:
        self.columns = list(columns)
        self._table = run / "progress.csv"
        self._events = _next_event_file(run / "tensorboard")
        self._iterations = iterations
        self._rows, self._whole = _read(self._table, self.columns, iterations) if iterations else ([], True)
        self._size = 0  # of the table, as this logger left it

    def start(self, step: int) -> None:
        """Drop what was logged after the checkpoint, whose last row is at `step`."""
        if not self._whole:
            copy = self._set_aside()
            warn(
                f"progress.csv was changed or damaged, and {len(self._rows)} of its {self._iterations} rows could be "
                f"read. Training goes on from the checkpoint.{copy}"
            )
        self._rewrite()
        earlier = [] if any(self._events.parent.glob("*tfevents*")) else self._rows
        restart = Event(step=step + 1, session_log=SessionLog(status=SessionLog.START))  # hides later steps
        self._append_events([Event(file_version="brain.Event:2"), *map(_event, earlier), restart])

    def log(self, metrics: Mapping[str, float]) -> None:
        row = {name: str(value) if isinstance(value, int) else f"{value:.6g}" for name, value in metrics.items()}
        new = [name for name in row if name not in self.columns]
        if changed := not self._table.exists() or self._table.stat().st_size != self._size:
            warn(f"progress.csv was changed while the run trained, and is written again.{self._set_aside()}")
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

    def _set_aside(self) -> str:
        """Copy the table as it was found, and return a sentence that says where to."""
        found = self._table.read_bytes() if self._table.exists() else b""
        if not found:
            return ""
        names = (self._table.with_name(f"progress-{number}.damaged") for number in itertools.count(1))
        write_atomically(copy := next(path for path in names if not path.exists()), found)
        return f" The file as it was found is {copy.name}."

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


def _read(path: Path, columns: Sequence[str], iterations: int) -> tuple[list[Row], bool]:
    """The readable rows up to that iteration, in order, and whether they are all that the file should hold."""
    text = io.StringIO(path.read_text("utf-8-sig", "replace") if path.exists() else "")
    header = _cells(text)
    lines = [line for line in text if line.strip(", \n")]
    found = [_row(header, line, columns) for line in lines]
    if not any(found) and any(line.endswith("\n") for line in lines):
        raise UserError(
            f"Cannot read any row of {path}. Restore it from a copy, save it as UTF-8 with commas between cells and "
            "points in numbers, or move it away to go on without its rows."
        )
    rows = {int(row["iteration"]): row for row in reversed(found) if row and int(row["iteration"]) <= iterations}
    kept = [rows[iteration] for iteration in sorted(rows)]
    whole = (
        len(kept) == iterations
        and found[:iterations] == kept
        and lines[iterations - 1].endswith("\n")
        and set(columns) <= set(header)
        and not any(value for row in kept for name, value in row.items() if name not in columns)
    )
    return [{name: row.get(name, "") for name in columns} for row in kept], whole


def _row(header: Sequence[str], line: str, columns: Sequence[str]) -> Row | None:
    try:
        row = dict(zip(header, _cells([line]), strict=True))
        if not line.endswith("\n"):
            row[header[-1]] = ""  # it may have lost digits
        numbers = {name: float(row[name]) for name in columns if row.get(name)}
        return row | {name: str(int(numbers[name])) for name in _COUNTS}
    except (ValueError, LookupError, OverflowError):
        return None


def _cells(lines: Iterable[str]) -> list[str]:
    """The next row."""
    try:
        return next(csv.reader(lines), [])
    except csv.Error:
        return []
