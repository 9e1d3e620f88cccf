"""A run's files are lost, edited or read-only, and nothing comes out silently wrong."""

import csv
import errno
import fcntl
import json
import os
import shutil
import socket
from types import SimpleNamespace

import pytest
from processes import forked, wait_for
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny_runs import finish, progress, tiny

import hrl_rollout
from hrl_rollout import Trainer
from hrl_rollout.analysis.runs import read_run
from hrl_rollout.analysis.sweeps.running import check_folders
from hrl_rollout.config.reading import set_key
from hrl_rollout.config.yaml_text import dump_yaml, read_yaml
from hrl_rollout.core.errors import RunError, UserError
from hrl_rollout.core.runtime.packing import pack
from hrl_rollout.runs import lock
from hrl_rollout.training.evaluation import evaluate

MORE = ["total_steps=400"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    path = tmp_path_factory.mktemp("finished")
    trainer = finish(Trainer(tiny(), path))
    return path, pack(trainer.worker.policy.get_state())


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "run", ignore=shutil.ignore_patterns(".lock"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refused(run, message):
    before = contents(run)
    with pytest.raises(UserError, match=message):
        Trainer.resume(run, MORE)
    assert contents(run) == before


def edit(run, key, value):
    data = read_yaml(run / "config.yaml")
    set_key(data, key, value)
    (run / "config.yaml").write_text(dump_yaml(data))


def forget(run, change):
    meta = json.loads((run / "meta.json").read_text())
    change(meta)
    (run / "meta.json").write_text(json.dumps(meta))


def weights(run, **options):
    return pack(hrl_rollout.load(run, **options).policy.get_state())


@pytest.mark.parametrize("lost", ["checkpoints/state-*", "checkpoints/**/*.npz", "**/*.[nc][ps][zv]"])
def test_a_run_without_state_files_is_refused(run, lost):
    for path in list(run.glob(lost)):
        path.unlink()
    refused(run, "state files.* are gone")
    with pytest.raises(UserError, match="are gone"):
        hrl_rollout.load(run, last=True)


def lines(change):
    return lambda text: b"".join(change(text.splitlines(keepends=True)))


HARMLESS = {
    "byte order mark": lambda text: b"\xef\xbb\xbf" + text,
    "old line ends": lambda text: text.replace(b"\r\n", b"\r"),
    "sorted": lines(lambda rows: [rows[0], *rows[:0:-1]]),
    "killed in the next row": lambda text: text + b"5,40",
}
DAMAGE = {
    "a column of notes": lines(lambda rows: [b'"a, note",' + row for row in rows]),
    "a column of numbers": lines(lambda rows: [b"7," + row for row in rows]),
    "cut in a row": lambda text: text[:-40],
    "cut in the last cell": lambda text: text[:-3],
    "cut in the header": lambda text: text[:7],
    "zeros": lines(lambda rows: [*rows[:2], b'\0\xff"\n', *rows[3:]]),
    "semicolons": lambda text: text.replace(b",", b";"),
    "UTF-16": lambda text: text.decode().encode("utf-16"),
    "no header": lines(lambda rows: rows[1:]),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_a_log_that_is_still_whole_keeps_its_rows(run, name):
    table, expected = run / "progress.csv", progress(run)
    table.write_bytes(HARMLESS[name](table.read_bytes()))
    finish(Trainer.resume(run, MORE))
    assert progress(run)[:-1] == expected


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_log_is_refused_with_the_way_on(run, name):
    table = run / "progress.csv"
    table.write_bytes(DAMAGE[name](table.read_bytes()))
    refused(run, "not as the run wrote it.*move it away")


def test_a_deleted_log_is_told_of_and_one_changed_while_training_is_kept(run, caplog):
    (table := run / "progress.csv").unlink()
    with Trainer.resume(run, ["total_steps=560"]) as trainer:
        assert "first 4 rows of progress.csv are gone" in caplog.text
        trainer.train()
        table.unlink()
        trainer.train()
        table.write_text("my notes")
        trainer.train()
    finish(Trainer.resume(run, ["total_steps=640"]))
    assert [row["iteration"] for row in progress(run)] == ["5", "6", "7", "8"]
    assert (run / "progress-1.damaged").read_text() == "my notes"


def test_a_running_tensorboard_follows_a_resume_and_drops_repeated_steps(run):
    def steps(board):
        return [event.step for event in board.Reload().Scalars("iteration")]

    running = EventAccumulator(str(run / "tensorboard"))
    assert len(steps(running)) == 4
    (run / "checkpoints/state-000005.npz").unlink()
    for budget in (400, 480):
        finish(Trainer.resume(run, [f"total_steps={budget}"]))
        with (run / "progress.csv").open() as file:
            expected = [int(row["env_steps"]) for row in csv.DictReader(file)]
        assert steps(running) == steps(EventAccumulator(str(run / "tensorboard"))) == expected


@pytest.mark.parametrize(("key", "value"), [("env.action_repeat", 3), ("levels.0.options.hidden", [4]), ("seed", 1)])
def test_an_edited_config_neither_resumes_nor_changes_the_score(run, key, value, caplog):
    score = evaluate(run, 5)
    edit(run, key, value)
    refused(run, f"{key}.* was .* in training.*Undo that edit")
    assert evaluate(run, 5) == score
    assert f"Warning: config.yaml was edited: {key}" in caplog.text


def test_sweeps_and_reports_go_by_the_config_of_training(run):
    edit(run, "seed", 7)
    assert read_run(run).config["seed"] == 0
    with pytest.raises(UserError, match="another `seed`"):
        check_folders([SimpleNamespace(folder=run, config=tiny("flat", ["seed=7"]))])


def test_an_edited_environment_is_scored_with_a_warning(run, caplog):
    edit(run, "env.kwargs.max_episode_steps", 1)
    assert evaluate(run, 5)["test/steps"] <= 5
    assert "not the environment of training" in caplog.text


def test_a_changeable_edit_is_no_edit(run, caplog):
    edit(run, "total_steps", 400)
    assert finish(Trainer.resume(run)).iteration == 5
    assert not caplog.text


@pytest.mark.parametrize(
    ("key", "value"), [("env.action_repeat", 2), ("obs_noise_coeff", 0.1), ("env.success", "final_step")]
)
def test_without_a_copy_of_the_config_the_checkpoint_is_the_witness(run, key, value):
    forget(run, lambda meta: meta.pop("config"))
    edit(run, key, value)
    refused(run, f"was edited: .*{key}")
    with pytest.raises(UserError, match="was edited"):
        hrl_rollout.load(run)


def test_without_a_copy_a_later_config_is_warned_of(run, caplog):
    forget(run, lambda meta: meta.pop("config"))
    hrl_rollout.load(run)
    assert not caplog.text
    os.utime(run / "config.yaml", (later := (run / "meta.json").stat().st_mtime + 60, later))
    hrl_rollout.load(run)
    assert "config.yaml is newer" in caplog.text


def test_the_last_checkpoint_can_be_asked_for_and_stands_in_aloud(run, finished, tmp_path, caplog):
    with Trainer(tiny(), tmp_path / "early") as early:
        early.train()
    shutil.copy(tmp_path / "early/checkpoints/best.npz", run / "checkpoints")
    assert weights(run) != weights(run, last=True) == finished[1]
    status, output = forked(["evaluate", run, "--last", "--json", "--episodes", 3], tmp_path)
    assert (status, json.loads(output)) == (0, evaluate(run, 3, last=True))
    assert not caplog.text

    (run / "checkpoints/best.npz").unlink()
    assert weights(run) == finished[1]
    assert "best.npz is damaged or missing" in caplog.text
    with Trainer.resume(run, MORE) as trainer:
        assert trainer.get_state()["best"] is None
        trainer.train()
    assert (run / "checkpoints/best.npz").exists()


def test_training_on_without_tests_retires_the_best(run):
    best = (run / "checkpoints/best.npz").read_bytes()
    trainer = finish(Trainer.resume(run, [*MORE, "evaluation.episodes=0"]))
    assert weights(run) == pack(trainer.worker.policy.get_state())
    assert (run / "checkpoints/best-until-000005.npz").read_bytes() == best


@pytest.mark.parametrize("name", ["meta.json", ".lock", "notes.txt", None])
def test_a_failed_start_leaves_the_users_folder_as_it_was(tmp_path, name):
    if name:
        (tmp_path / name).write_text('{"format": "mine"}')
    before = contents(tmp_path)
    with pytest.raises(UserError, match="no run wrote" if name == "meta.json" else "Nowhere"):
        Trainer(tiny("flat", ["env.id=Nowhere-v0"]), tmp_path)
    assert tmp_path.exists()
    assert contents(tmp_path) == before


def failing(number):
    def fail(*_, **__):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.mark.parametrize("number", [errno.EACCES, errno.EROFS])
def test_a_read_only_folder_is_told_in_a_sentence(run, tmp_path, monkeypatch, number):
    monkeypatch.setattr(os, "open", failing(number))  # permissions do not bind root
    refused(run, "Cannot write.*resume a copy")
    with pytest.raises(UserError, match=r"Cannot write.*another --out"):
        Trainer(tiny(), tmp_path / "new")
    assert evaluate(run, 1)["episodes"] == 1


@pytest.fixture
def brisk(monkeypatch):
    for name, seconds in {"_DYING_S": 0.05, "_LEASE_S": 1.5, "_HEARTBEAT_S": 0.05}.items():
        monkeypatch.setattr(lock, name, seconds)


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_flock_there_is_still_one_writer(run, monkeypatch, brisk, number):
    (run / ".lock").touch()
    monkeypatch.setattr(fcntl, "flock", failing(number))
    with Trainer.resume(run), pytest.raises(UserError, match="Another process is training"):
        Trainer.resume(run)
    assert finish(Trainer.resume(run, MORE)).iteration == 5


def test_without_flock_a_run_killed_on_another_node_frees_itself(run, monkeypatch, brisk):
    monkeypatch.setattr(fcntl, "flock", failing(errno.ENOLCK))
    with Trainer.resume(run):
        left = (run / ".lease").read_text()
    assert socket.gethostname() in left
    (run / ".lease").write_text(left.replace(socket.gethostname(), "another-node"))
    assert finish(Trainer.resume(run, MORE)).iteration == 5


def test_a_process_that_lost_its_lease_writes_no_more(run, monkeypatch, brisk):
    monkeypatch.setattr(fcntl, "flock", failing(errno.ENOLCK))
    with Trainer.resume(run, MORE) as trainer:
        (run / ".lease").unlink()
        wait_for(lambda: trainer._storage._folder.lock._lease.compromise)
        before = contents(run)
        with pytest.raises(RunError, match="took over"):
            trainer.train()
        assert contents(run) == before


@pytest.mark.parametrize("key", ["env.action_repeat", "evaluation.episodes"])
def test_counts_that_would_never_end_are_refused(key):
    with pytest.raises(UserError, match=f"{key}: .*less than or equal"):
        tiny("flat", [f"{key}=1e12"])


@pytest.mark.parametrize("key", ["history_len", "threads", "levels.0.horizon"])
def test_huge_counts_that_train_are_warned_of(key, caplog):
    with Trainer(tiny("flat", [f"{key}=1e12"])) as trainer:
        trainer.train()
    assert "1,000,000,000,000, which no run reaches" in caplog.text


@pytest.mark.parametrize(
    ("change", "told"), [("action_repeat=2", "action_repeat 1, and"), ("action_scale=0.5", "bounds")]
)
def test_init_from_warns_where_actions_mean_something_else(run, change, told, caplog):
    start = f"levels.0.init_from={{run: {run}, level: 0}}"
    Trainer(tiny("flat", [start])).close()
    assert not caplog.text
    Trainer(tiny("flat", [start, f"env.{change}"])).close()
    assert told in caplog.text
