"""Rows of metrics to `progress.csv` and TensorBoard."""

import csv
import io
import os
import time
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from hrl_rollout.training.run_folder import write_atomically


class Logger:
    """Starts from the first `rows` rows on disk, and drops any logged after them.

    A metric that first appears later gets a new column, which is empty in earlier rows.
    """

    def __init__(self, run: Path, columns: Sequence[str], rows: int) -> None:
        self.columns = list(columns)
        self._table = run / "progress.csv"
        self._events = run / "tensorboard" / "events.out.tfevents.0.hrl_rollout"
        kept = self._rewrite(rows)
        header = _record(Event(wall_time=time.time(), file_version="brain.Event:2"))
        write_atomically(self._events, header + b"".join(map(_event, kept)))

    def log(self, metrics: Mapping[str, float]) -> None:
        row = {name: str(value) if isinstance(value, int) else f"{value:.6g}" for name, value in metrics.items()}
        if new := [name for name in row if name not in self.columns]:
            self.columns += new
            self._rewrite(None)
        with self._table.open("a", newline="", encoding="utf-8") as file:
            csv.DictWriter(file, self.columns).writerow(row)
            file.flush()
            os.fsync(file.fileno())  # the checkpoint that follows counts on this row
        with self._events.open("ab") as events:
            events.write(_event(row))

    def _rewrite(self, rows: int | None) -> list[dict[str, str]]:
        kept = []
        if rows != 0 and self._table.exists():
            with self._table.open(newline="", encoding="utf-8", errors="replace") as file:
                kept = [
                    {name: row.get(name) or "" for name in self.columns} for row in islice(csv.DictReader(file), rows)
                ]
        text = io.StringIO()
        writer = csv.DictWriter(text, self.columns)
        writer.writeheader()
        writer.writerows(kept)
        write_atomically(self._table, text.getvalue().encode())
        return kept


def _event(row: Mapping[str, str]) -> bytes:
    values = [Summary.Value(tag=name, simple_value=float(value)) for name, value in row.items() if value]
    return _record(Event(wall_time=time.time(), step=int(row["env_steps"]), summary=Summary(value=values)))


def _record(event: Event) -> bytes:
    framed = io.BytesIO()
    RecordWriter(framed).write(event.SerializeToString())
    return framed.getvalue()
