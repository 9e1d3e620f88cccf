import json
import re

from processes import COMMAND, forked, mpiexec, outcome, run, started, wait_for
from tiny_runs import finish, tiny

from hrl_rollout import Trainer
from hrl_rollout.analysis.runs import read_run
from hrl_rollout.training.standings import Standings

SWEEP = """
base: her
set:
  env: {id: "tiny_runs:Walk-v0"}
  levels: [{policy: random}]
  callbacks: tiny_runs:Faults
  total_steps: 100
  steps_per_iteration: 20
  evaluation.episodes: 1
cases:
  broken: {env.kwargs.colour: red}
  "[bold]fine":
"""


def test_a_sweep_survives_a_failure_and_a_signal_then_resumes_and_skips(tmp_path):
    (tmp_path / "s.yaml").write_text(SWEEP)
    with started([*COMMAND, "sweep", "s.yaml", "--jobs", "1"], tmp_path, FAULT="wait 0 3") as process:
        wait_for((tmp_path / "fault").exists)
        process.terminate()
        (tmp_path / "go").touch()
        status, output = outcome(process)
    assert (status, "Runs: 1 failed, 1 stopped" in output) == (1, True), output
    assert "does not accept these env.kwargs" in output
    (folder,) = tmp_path.glob("runs/s/*fine*/seed-0")
    assert not (folder / "evaluation.json").exists()

    (tmp_path / "s.yaml").write_text(fine := re.sub("  broken.*\n", "", SWEEP))
    rows_before = (folder / "progress.csv").read_text()
    status, output = forked(["sweep", "s.yaml"], tmp_path)
    scores = json.loads((folder / "evaluation.json").read_text())
    assert (status, scores["episodes"]) == (0, 100), output
    assert re.search(rf"\[bold\]fine\n(?s:.*) 0 +{scores['success_rate']:.0%} +{scores['env_steps']} ", output)
    assert (folder / "progress.csv").read_text().startswith(rows_before)
    assert read_run(folder).finished

    files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert "Runs: 1 skipped" in forked(["sweep", "s.yaml"], tmp_path)[1]
    (tmp_path / "s.yaml").write_text(fine.replace("episodes: 1", "episodes: 2"))
    status, output = forked(["sweep", "s.yaml"], tmp_path)
    assert (status, "another `evaluation`" in output) == (2, True), output
    assert files == {path: path.read_bytes() for path in files}


def test_a_run_that_has_levelled_off_is_finished(tmp_path, monkeypatch):
    monkeypatch.setattr(Standings, "_is_level", lambda self: True)
    finish(Trainer(tiny(overrides={"stop_at_success": 1.0, "patience": 1}), tmp_path))
    run = read_run(tmp_path)
    assert (run.progress, run.solved, run.finished) == (80, False, True)


def test_ranks_share_the_runs_and_each_run_is_alone(tmp_path):
    (tmp_path / "s.yaml").write_text(SWEEP.partition("cases")[0] + "seeds: [3, 4]")
    status, output = run([*mpiexec(2), *COMMAND, "sweep", "s.yaml", "--out", "out"], tmp_path)
    assert (status, output.count("Done: "), output.count("Runs: 2 done")) == (0, 2, 1), output
    runs = [read_run(tmp_path / f"out/her/seed-{seed}") for seed in (3, 4)]
    assert [(each.config["seed"], each.ranks, each.finished) for each in runs] == [(3, 1, True), (4, 1, True)]
