import json
from pathlib import Path

import numpy as np
import pytest
from tiny_runs import finish, progress, tiny

from hrl_rollout import Trainer
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.runtime.packing import pack, unpack
from hrl_rollout.replay.buffer import ReplayBuffer
from hrl_rollout.runs.checkpoints import Checkpoints
from hrl_rollout.runs.upgrade import FORMAT


def add_episodes(buffer: ReplayBuffer, episodes: int) -> None:
    """Episodes of five rows, each of which holds its own number."""
    numbers = buffer.end + np.arange(5 * episodes)
    buffer.add({"number": numbers, "t": numbers % 5})


def restored(run: Path, shards: list[ReplayBuffer]) -> list[list[int]]:
    checkpoints = Checkpoints(run)
    checkpoints.restore_replay(checkpoints.latest(), {"policy": shards})
    return [shard.since(0)["number"].tolist() for shard in shards]


def test_each_checkpoint_writes_only_new_rows_and_forgets_overwritten_ones(tmp_path: Path) -> None:
    checkpoints, buffer = Checkpoints(tmp_path), ReplayBuffer(25)
    for _ in range(8):
        add_episodes(buffer, 2)
        checkpoints.save({}, {"policy": [buffer]})
    files = sorted(tmp_path.glob("checkpoints/replay/*"))
    segments = [unpack(path.read_bytes())["columns"]["number"].tolist() for path in files]
    assert segments == [list(range(start, start + 10)) for start in (40, 50, 60, 70)]  # 40 on serves the one before
    assert sorted(path.name for path in tmp_path.glob("checkpoints/*.npz")) == ["state-000007.npz", "state-000008.npz"]
    assert restored(tmp_path, [ReplayBuffer(25)]) == [list(range(55, 80))]


def test_more_new_rows_than_the_capacity_keep_their_numbers(tmp_path: Path) -> None:
    checkpoints, buffer, again = Checkpoints(tmp_path), ReplayBuffer(12), ReplayBuffer(12)
    for episodes in (1, 6):
        add_episodes(buffer, episodes)
        checkpoints.save({}, {"policy": [buffer]})
    assert restored(tmp_path, [again]) == [list(range(23, 35))]
    assert (again.first, again.end) == (23, 35)


def test_another_number_of_shards_gets_whole_episodes_evenly(tmp_path: Path) -> None:
    checkpoints, buffer = Checkpoints(tmp_path), ReplayBuffer(100)
    for _ in range(6):
        add_episodes(buffer, 1)
        checkpoints.save({}, {"policy": [buffer]})
    shards = restored(tmp_path, [ReplayBuffer(100) for _ in range(3)])
    assert sorted(shards) == [[*range(start, start + 5), *range(start + 15, start + 20)] for start in (0, 5, 10)]


def test_a_flipped_bit_anywhere_is_noticed_or_harmless(tmp_path: Path) -> None:
    checkpoints, weights = Checkpoints(tmp_path), np.arange(1200, dtype=np.float32)  # longer than zipfile reads ahead
    for iteration in (1, 2):
        checkpoints.save({"weights": weights * iteration, "iteration": iteration}, {})
    path = tmp_path / "checkpoints/state-000002.npz"
    whole = path.read_bytes()
    for place in [*range(560), *range(len(whole) - 200, len(whole))]:  # the headers, and both ends of the data
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :])
        state = Checkpoints(tmp_path).latest()
        np.testing.assert_array_equal(state["weights"], weights * state["iteration"], f"byte {place}")


@pytest.mark.parametrize("victim", ["state-000005.npz", "replay/000005-0-0.npz"])
def test_a_damaged_checkpoint_falls_back_and_says_so(tmp_path: Path, caplog, victim: str) -> None:
    finish(Trainer(tiny(), tmp_path))
    expected, path = progress(tmp_path), tmp_path / "checkpoints" / victim
    path.write_bytes(path.read_bytes()[:-30])

    trainer = Trainer.resume(tmp_path)
    assert f"{victim} is damaged or missing. Falling back to the checkpoint before" in caplog.text
    assert progress(tmp_path) == expected[:3]
    finish(trainer)
    assert progress(tmp_path) == expected
    assert (tmp_path / "checkpoints/state-000005.damaged").exists()


def contents(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


@pytest.mark.parametrize(
    ("fault", "message"), [("both", "No checkpoint is whole"), ("meta", "Upgrade"), ("state", "Upgrade")]
)
def test_what_cannot_be_read_is_refused_and_left_alone(tmp_path: Path, fault: str, message: str) -> None:
    finish(Trainer(tiny("flat", ["total_steps=80"]), tmp_path))
    older, newer = sorted(tmp_path.glob("checkpoints/state-*"))
    if fault == "both":
        older.write_bytes(b"")
        newer.write_bytes(b"not an archive")
    elif fault == "meta":
        (tmp_path / "meta.json").write_text(json.dumps({"format": FORMAT + 1}))
    else:
        newer.write_bytes(pack({"format": FORMAT + 1}))
    before = contents(tmp_path)
    with pytest.raises(UserError, match=message):
        Trainer.resume(tmp_path, ["total_steps=160"])
    assert contents(tmp_path) == before


def test_a_run_is_saved_from_its_start_and_holds_no_pickle(tmp_path: Path) -> None:
    trainer = Trainer(tiny("hierarchy"), tmp_path)
    assert Checkpoints(tmp_path).latest()["iteration"] == 0
    finish(trainer)
    files = [path for path in (tmp_path / "checkpoints").rglob("*") if path.is_file()]
    assert len(files) > 3
    for path in files:
        with np.load(path, allow_pickle=False) as archive:
            assert all(archive[name].dtype != object for name in archive)
