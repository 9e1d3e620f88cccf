"""Training from a script or notebook, and the recipes in examples/."""

import re
import runpy
import sys
from pathlib import Path

import gymnasium
import nbclient
import nbformat
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny_runs import progress, tiny, tiny_file
from toys import Plane, plane_config

import hrl_rollout
from hrl_rollout.analysis.reports.groups import group_runs
from hrl_rollout.analysis.runs import find_runs
from hrl_rollout.core.errors import UserError

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)


def test_the_logger_gets_every_row_and_importable_code_no_warning(caplog):
    rows = []
    run = hrl_rollout.train(plane_config(), {"callbacks": hrl_rollout.Callbacks}, logger=rows.append)
    assert [str(row["env_steps"]) for row in rows] == [row["env_steps"] for row in progress(run)]
    assert not caplog.text


def test_a_run_with_local_code_works_here_and_says_that_it_will_not_elsewhere(caplog, monkeypatch):
    def make(size):
        return lambda: gymnasium.wrappers.TimeLimit(Plane(size), 5)

    short = plane_config(total_steps=20)
    runs = [hrl_rollout.train(short, {"env.factory": make(size), "seed": seed}) for seed, size in enumerate([2, 2, 3])]
    assert "move the code to a module" in caplog.text
    assert [len(hrl_rollout.evaluate(run, episodes=1, details=True)["details"][0]["goal"]) for run in runs] == [2, 2, 3]
    assert sorted(len(group.runs) for group in group_runs(find_runs(runs))) == [1, 2]
    monkeypatch.setitem(sys.modules, "__main__", pytest)  # as in another program
    with pytest.raises(UserError, match="not defined in this process"):
        hrl_rollout.evaluate(runs[0])


@pytest.mark.parametrize(
    ("overrides", "message"), [({"env.factory": Plane()}, "Give its class"), ({"env.kwargs.start": len}, "is code")]
)
def test_what_a_config_cannot_hold_is_refused(overrides, message):
    with pytest.raises(UserError, match=message):
        hrl_rollout.train(plane_config(), overrides)


def test_numpys_values_and_paths_are_stored_as_plain_ones():
    first = hrl_rollout.train(tiny(), {"total_steps": np.int64(20), "workers": np.int32(1)}, quiet=True)
    changes = {
        "levels.0.init_from": {"run": first, "level": np.int64(0)},
        "levels.0.options.hidden": np.array([8]),
        "levels.0.frozen": np.True_,
        "env.kwargs.max_episode_steps": np.int64(3),
    }
    source = tiny().model_dump(mode="json") | {"total_steps": np.float32(20)}
    run = hrl_rollout.train(source, changes, quiet=True)
    stored = hrl_rollout.load_config(run / "config.yaml")
    assert stored == hrl_rollout.load_config(source, changes)
    assert (stored.levels[0].init_from.run, stored.env.kwargs) == (str(first), {"max_episode_steps": 3})
    shorter = {"env.kwargs.max_episode_steps": np.int8(1)}
    assert hrl_rollout.evaluate(run, shorter, episodes=np.int64(2), seed=np.uint8(1))["test/steps"] == 2
    plots = hrl_rollout.report(run, threshold=np.float32(0.5), metrics="test/return", size=np.int64(3))
    assert 'width="216pt"' in (plots / "test-return.svg").read_text()


def test_one_override_needs_no_list():
    assert hrl_rollout.load_config("her", "seed=3").seed == 3
    run = hrl_rollout.train(plane_config(), "total_steps=20", quiet=True)
    assert hrl_rollout.evaluate(run, "env.kwargs.max_episode_steps=1", episodes=2)["test/steps"] == 2
    with hrl_rollout.Trainer.resume(run, "total_steps=40") as trainer:
        assert trainer.config.total_steps == 40


def test_the_notebook_runs_learns_and_shows_its_progress(tmp_path):
    notebook = nbformat.read(EXAMPLES / "notebook.ipynb", as_version=4)
    client = nbclient.NotebookClient(notebook, timeout=600)
    client.create_kernel_manager().transport = "ipc"
    client.execute()
    _, training, scoring, figure = (cell.outputs for cell in notebook.cells if cell.cell_type == "code")
    (bar,) = [output.data["text/plain"] for output in training if "data" in output]
    assert "3,200/3,200 steps" in bar
    assert "Warning: This run uses __main__:Boat, __main__:Miss" in "".join(
        output.get("text", "") for output in training
    )
    printed = "".join(output.text for output in scoring if output.name == "stdout")
    assert int(printed.partition("%")[0]) > 70
    assert "Distance left" in figure[-1].data["image/svg+xml"]


def with_a_dataset():
    """Two iterations of 10 updates from a dataset, then one of simulator steps."""
    path = np.linspace(0, 0.9, 10).repeat(2).reshape(10, 2)
    np.savez("line.npz", observations=path, actions=np.full((10, 2), 0.25), terminals=np.arange(10) == 9)
    return tiny("flat", {"dataset": {"path": "line.npz", "updates": 20}, "total_steps": 5, "steps_per_iteration": 10})


def test_mlflow_and_tensorboard_get_every_row_at_its_own_step():
    run = hrl_rollout.train(with_a_dataset(), {"callbacks": "loggers:ToMlflow"}, quiet=True)
    import mlflow  # after the recipe has turned its telemetry off

    logged = mlflow.last_active_run()
    history = mlflow.MlflowClient().get_metric_history(logged.info.run_id, "test/success_rate")
    steps = [10, 20, 20 + int(progress(run)[-1]["env_steps"])]
    assert [point.step for point in history] == steps
    assert [event.step for event in EventAccumulator(str(run / "tensorboard")).Reload().Scalars("updates")] == steps
    assert (logged.info.status, logged.data.params["total_steps"]) == ("FINISHED", "5")


def test_wandb_gets_the_rows_offline(tmp_path, monkeypatch):
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path))
    hrl_rollout.train(with_a_dataset(), {"callbacks": "loggers:ToWandb"}, quiet=True)
    sys.modules["wandb"].teardown()
    (log,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    assert log.read_bytes().count(b"test/success_rate") >= 3
    assert re.findall(rb"progress\x82\x01\x02(\d\d)", log.read_bytes())[:2] == [b"10", b"20"]  # a key, and its JSON


def test_optuna_prunes_a_trial_in_mid_run(tmp_path):
    import optuna

    objective, config = runpy.run_path(EXAMPLES / "tune.py")["objective"], tiny_file(tmp_path)
    for lower, state, rows in [(2, "PRUNED", 1), (-1, "COMPLETE", 4)]:
        study = optuna.create_study(direction="maximize", pruner=optuna.pruners.ThresholdPruner(lower))
        study.optimize(lambda trial: objective(trial, config), n_trials=1)
        assert (study.trials[0].state.name, len(progress(max((tmp_path / "runs").iterdir())))) == (state, rows)
