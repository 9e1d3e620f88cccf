"""What a paper needs of the report: its own labels, order, size and metrics, and the numbers behind each curve."""

import csv
import re
from xml.etree import ElementTree

import matplotlib
import pytest
from made_runs import make_run

import hrl_rollout
from hrl_rollout import Trainer, load_config
from hrl_rollout.analysis.reports.axis_labels import in_words
from hrl_rollout.analysis.runs import SUCCESS, read_run
from hrl_rollout.cli.outputs import report
from hrl_rollout.core.errors import UserError


@pytest.fixture
def runs(tmp_path):
    for seed, success in enumerate([[0.2, 0.4, 0.6], [0.4, 0.6, 1.0]]):
        make_run(tmp_path / f"a/{seed}", success, None, {"train/custom/grip_force": 3}, {SUCCESS: 0.1}, seed=seed)
    make_run(tmp_path / "b", [0.0, 0.1, 0.2], obs_noise_coeff=0.1)
    return tmp_path


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.reader(file))


def test_a_figure_has_the_labels_order_size_and_words_asked_for(runs):
    metrics = ["test/success_rate=Goals reached", "train/custom/grip_force"]
    with matplotlib.rc_context({"savefig.bbox": "tight"}):  # as many a notebook has it
        report([runs / "b", runs / "a"], runs / "page.html", 0.9, ["Z, flat", "A (γ=0.9)"], metrics, "3.25x2")
    files = runs / "page-files"
    assert {path.stem for path in files.glob("*.pdf")} == {"test-success_rate", "train-custom-grip_force"}
    assert re.search(rb"/MediaBox \[ 0 0 234 144 \]", (files / "test-success_rate.pdf").read_bytes())
    texts = [text for text in ElementTree.parse(files / "test-success_rate.svg").getroot().itertext() if text.strip()]
    assert texts[-2:] == ["Z, flat", "A (γ=0.9)"]
    assert {"Goals reached", "Simulator steps"} <= set(texts)
    header, *rows = table(files / "test-success_rate.csv")
    assert header == ["label", "env_steps", "iqm", "low", "high", "runs"]
    assert rows[0] == ["Z, flat", "100", "0", "", "", "1"]  # a run without an untrained test gets no made-up point
    assert [row[1:] for row in rows[3:5]] == [["0", "0.1", "0.1", "0.1", "2"], ["100", "0.3", "0.2", "0.4", "2"]]


def test_unlike_runs_under_one_label_are_pooled_with_a_warning(runs, caplog):
    hrl_rollout.report({"All": [runs / "a", runs / "b"]}, runs / "page.html", metrics=SUCCESS)
    assert [row[:2] for row in table(runs / "page-files/groups.csv")[1:]] == [["All", "3"]]
    for text in (caplog.text, (runs / "page.html").read_text(encoding="utf-8")):
        assert "differ in more than their seed: obs_noise_coeff" in text


def test_a_legend_never_squeezes_out_its_plot(runs, caplog):
    hrl_rollout.report({"word " * 40: [runs / "a"]}, runs / "page.html", metrics=SUCCESS, size=(2, 1.5))
    assert "higher than 1.5 inches" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": ["one", "two"]}, "one --label for each folder"),
        ({"metrics": ["test/succes_rate"]}, "Did you mean 'test/success_rate'"),
        ({"size": "3in"}, "such as|as in 3.25x2.2"),
        ({"size": "300x200"}, "from 1.5 to 30 inches"),
        ({"size": "nan"}, "from 1.5 to 30 inches"),
    ],
)
def test_a_wrong_option_is_refused_and_writes_nothing(runs, options, message):
    with pytest.raises(UserError, match=message):
        report([runs], runs / "page.html", **options)
    assert not list(runs.glob("page*"))


def test_axes_are_in_words():
    assert in_words("train_1/q_loss") == "Training critic loss, level 1"
    assert in_words("test/custom/grip_force") == "Test grip force"


def test_a_run_is_tested_before_it_trains_and_gets_no_row_for_that(tmp_path):
    settings = {"env": {"id": "BitFlip-v0"}, "levels": [{"policy": "random"}], "evaluation": {"episodes": 3}}
    with Trainer(load_config(settings | {"total_steps": 50}), tmp_path) as trainer:
        trainer.train()
    run = read_run(tmp_path)
    steps, episodes = run.series("test/rollouts")
    assert (steps.tolist(), episodes.tolist()) == ([0, run.last("env_steps")], [3, 3])
    assert run.columns["iteration"].tolist() == [1]
