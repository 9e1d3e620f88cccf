"""A warning is printed once, kept with its run, and shown wherever the run's numbers are."""

import json

from processes import COMMAND, forked, mpiexec, run
from tiny_runs import finish, tiny, tiny_file

from hrl_rollout import Callbacks, Trainer, report
from hrl_rollout.core.errors import warn
from hrl_rollout.parallel.world import world

OVERRIDES = ["callbacks=training.test_warnings:Worried", "total_steps=80"]


def kept(folder):
    return json.loads((folder / "meta.json").read_text())["warnings"]


def test_warnings_are_told_once_kept_across_a_resume_and_shown(tmp_path, caplog):
    folder, texts = tmp_path / "run", ["At the start.", "<b>Rank</b> 0."]
    finish(Trainer(tiny("flat", OVERRIDES), folder))
    assert caplog.messages == [f"Warning: {text}" for text in texts]
    assert kept(folder) == texts

    (folder / "progress.csv").unlink()
    finish(Trainer.resume(folder, ["total_steps=160"]))
    warn("This belongs to no run.")
    assert kept(folder)[:2] == texts
    assert len(kept(folder)) == 3

    status, output = forked(["evaluate", "run", "--episodes", 1], tmp_path)
    assert (status, output.splitlines()[:-2]) == (0, [f"Warning: {text}" for text in kept(folder)])
    report([folder], tmp_path / "report.html")
    assert "&lt;b&gt;Rank&lt;/b&gt; 0." in (tmp_path / "report.html").read_text()


def test_ranks_tell_a_shared_warning_once_and_lose_none_of_their_own(tmp_path):
    command = [*mpiexec(2), *COMMAND, "train", tiny_file(tmp_path, "flat", OVERRIDES), "--out", "run"]
    status, output = run(command, tmp_path)
    texts = ["At the start.", "<b>Rank</b> 0.", "<b>Rank</b> 1."]
    assert status == 0, output
    assert [output.count(f"Warning: {text}") for text in texts] == [1, 1, 1]
    assert kept(tmp_path / "run") == texts


class Worried(Callbacks):
    def __init__(self):
        warn("At the\nstart.")

    def on_episode_start(self, **_):
        warn(f"<b>Rank</b> {world().rank}.")
