import json
import os
import pty
import subprocess
import sys

import pytest
from toys import plane_config

import hrl_rollout
from hrl_rollout.cli.main import main
from hrl_rollout.runs.folder import RunFolder


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs a command in this process and an empty folder. Gives (status, output, errors)."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    (tmp_path / "toy.yaml").write_text(json.dumps(plane_config()))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["hrl-rollout", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_train_then_evaluate(command, tmp_path):
    assert command("train", "toy.yaml", "--seed", "3")[0] == command("train", "toy.yaml")[0] == 0
    assert sorted(path.name for path in (tmp_path / "runs").iterdir()) == ["toy", "toy-2"]
    status, output, _ = command("evaluate", "runs/toy", "--episodes", "7", "--json")
    assert (status, json.loads(output)["episodes"]) == (0, 7)
    assert "seed: 3" in (tmp_path / "runs/toy/config.yaml").read_text()


@pytest.mark.parametrize("from_python", [False, True])
def test_runs_that_start_together_get_a_folder_each(command, tmp_path, monkeypatch, from_python):
    def train():
        return hrl_rollout.train("toy.yaml") if from_python else command("train", "toy.yaml")

    create = RunFolder.create

    def create_after_a_rival(*arguments):
        monkeypatch.setattr(RunFolder, "create", create)
        train()
        create(*arguments)

    monkeypatch.setattr(RunFolder, "create", create_after_a_rival)
    train()
    assert sorted(path.parent.name for path in tmp_path.glob("runs/*/progress.csv")) == ["toy", "toy-2"]


def test_a_printed_preset_is_a_config(command):
    assert "point-maze-large" in command("presets")[1]
    assert "id: FetchReach-v4" in command("presets", "fetch-reach")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train fetch-raech", "Did you mean 'fetch-reach'?"),
        ("presets hre", "Did you mean 'her'?"),
        ("train her env.id=FetchRaech-v4", "Did you mean: `FetchReach`?"),
        ("train her env.id=nowhere:Mine-v0", "Cannot import 'nowhere'"),
        ("train her sed=1", "Did you mean 'seed'?"),
        ("train her --out toy.yaml", "Choose another --out"),
        ("evaluate nowhere", "There is no run in nowhere"),
        ("resume nowhere", "There is no run in nowhere"),
    ],
)
def test_a_mistake_exits_2_with_a_sentence(command, arguments, message, tmp_path):
    status, _, errors = command(*arguments.split())
    assert status == 2
    assert message in errors
    assert errors.count("\n") == 1
    assert [path.name for path in tmp_path.rglob("*") if path.name != "runs"] == ["toy.yaml"]


def test_a_run_is_never_overwritten(command, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in (tmp_path / "run").rglob("*") if path.is_file()}

    command("train", "toy.yaml", "--out", "run")
    before = contents()
    status, _, errors = command("train", "toy.yaml", "--out", "run")
    assert (status, contents()) == (2, before)
    assert "hrl-rollout resume run" in errors


def test_nan_exits_1_and_says_where(command):
    status, _, errors = command("train", "toy.yaml", "env.kwargs.nan_at=70", "--out", "run")
    assert status == 1
    assert "observation[1]" in errors
    assert command("evaluate", "run", "--episodes", "1")[0] == 0


def test_a_config_error_comes_before_the_slow_imports():
    arguments = [sys.executable, "-X", "importtime", "-m", "hrl_rollout", "train", "point-maze-large", "sed=1"]
    imports = subprocess.run(arguments, capture_output=True, text=True).stderr
    assert "pydantic" in imports
    assert not [name for name in ("tensorflow", "mujoco", "scipy", "matplotlib") if name in imports]


def test_a_terminal_gets_the_live_table(tmp_path):
    (tmp_path / "toy.yaml").write_text(
        json.dumps(plane_config({"policy": "random"}, {"policy": "random", "horizon": 3}))
    )
    screen, terminal = pty.openpty()
    arguments = [sys.executable, "-m", "hrl_rollout", "train", "toy.yaml"]
    process = subprocess.Popen(arguments, stdout=terminal, cwd=tmp_path, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    while b"Done after" not in shown:
        shown += os.read(screen, 4096)
    assert process.wait() == 0
    assert all(word in shown for word in (b"1 random", b"achieved", b"400/400 steps"))
