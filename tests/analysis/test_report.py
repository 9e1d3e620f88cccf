import csv
import shutil
from xml.etree import ElementTree

import pytest
from made_runs import make_run

from hrl_rollout import load_config, report
from hrl_rollout.analysis.reports.groups import group_runs
from hrl_rollout.analysis.runs import find_runs, read_run
from hrl_rollout.core.errors import UserError

ODD = "=1+1 <b>x</b> $\\frac{$ & <script>alert(1)</script>"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    more = {"train_1/success_rate": 0.5, "train_1/q_loss": 0.1, "train/q_loss": ""}
    more |= {"train/unit_drawn/0": 0.8, "train/unit_drawn/10": 0.3, "train/unit_success/0": 0.2}
    make_run(root / "runs/a0", [0, "", 0.5], "_plain", more)
    make_run(root / "runs/a1", [0.2, 1], "_plain", more, seed=1)
    make_run(root / "runs/b0", [0.4, 1], ODD, stop_at_success=0.95)
    make_run(root / "runs/b1", [], ODD, stop_at_success=0.95, seed=1)
    report([root / "runs", root / "runs/a0"], root / "out/my page.html")
    return root / "out/my page.html"


def rows(page, name):
    with (page.parent / "my page-files" / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_tables_hold_the_numbers_and_no_formula(page):
    odd, plain = rows(page, "groups.csv")
    assert odd["group"] == f"'{ODD}"
    assert [odd[name] for name in ("runs", "finished", "last_test", "last_test_low")] == ["2", "1", "1", ""]
    assert [plain[name] for name in ("last_test", "last_test_low", "last_test_high")] == ["0.75", "0.5", "1"]
    states = [row["state"] for row in rows(page, "runs.csv")]
    assert states == ["stopped at success", "unfinished", "finished", "unfinished"]


def test_plots_exist_where_there_is_data_and_show_names_as_they_are(page):
    files = page.parent / "my page-files"
    names = "success-steps success-time steps-to-threshold train_1-success_rate train_1-q_loss"
    assert {path.stem for path in files.glob("*.svg")} == {*names.split(), "unit_drawn-_plain", "unit_success-_plain"}
    assert all(path.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for path in files.glob("*.svg"))
    assert {ODD, "_plain"} <= set(ElementTree.parse(files / "success-steps.svg").getroot().itertext())
    assert {"unit 0", "unit 10"} <= set(ElementTree.parse(files / "unit_drawn-_plain.svg").getroot().itertext())


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_stands_alone_in_a_browser(page, tmp_path):
    from playwright.sync_api import sync_playwright

    alone, events = shutil.copy(page, tmp_path), []
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.set_default_timeout(300_000)
        for kind in ("console", "pageerror", "dialog", "requestfailed"):
            tab.on(kind, lambda event: events.append(event))
        tab.set_viewport_size({"width": 400, "height": 800})
        tab.goto((tmp_path / alone).as_uri())
        assert events == []
        assert tab.locator("#groups tbody th").all_inner_texts() == [ODD, "_plain"]
        assert tab.locator("script, b").count() == 0
        assert tab.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 7
        assert tab.evaluate("document.documentElement.scrollWidth") <= 400


def labels(folder):
    return [group.label for group in group_runs(find_runs([folder]))]


def test_labels_name_only_what_differs(tmp_path):
    for number, (horizon, seed) in enumerate([(10, 0), (5, 0), (5, 1)]):
        make_run(tmp_path / str(number), [1], levels=[{"policy": "random", "horizon": horizon}], seed=seed)
    assert labels(tmp_path) == ["horizon=5", "horizon=10"]


def test_whole_presets_get_short_labels(tmp_path):
    three = {"levels": [{}, {"horizon": 5}, {"horizon": 5}]}
    for number, (preset, changes) in enumerate([("point-maze-large", {}), ("point-maze-large", three), ("her", {})]):
        make_run(tmp_path / str(number), [1], **load_config(preset, changes).model_dump(mode="json"))
    assert labels(tmp_path) == [
        "FetchReach-v4, actor-critic",
        "PointMaze_Large-v3, 3 × actor-critic",
        "PointMaze_Large-v3, landmarks over actor-critic",
    ]


def test_a_case_is_named_with_its_grid_values(tmp_path):
    for number, (case, noise) in enumerate([("flat", 0), ("flat", 0.1), ("deep", 0.1)]):
        make_run(tmp_path / str(number), [1], case, obs_noise_coeff=noise)
    assert labels(tmp_path) == ["deep", "flat, obs_noise_coeff=0", "flat, obs_noise_coeff=0.1"]


def test_a_row_that_is_being_written_is_left_out(tmp_path):
    run = make_run(tmp_path / "run", [0.5])
    with (run / "progress.csv").open("a") as file:
        file.write("20")
    assert read_run(run).last("env_steps") == 100


def test_runs_without_rows_give_a_page(tmp_path):
    (make_run(tmp_path / "run", []) / "progress.csv").unlink()
    report([tmp_path], tmp_path / "page.html")
    assert "nothing to plot" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_bad_input_overwrites_nothing(tmp_path):
    run, out = make_run(tmp_path / "run", ["high"]), tmp_path / "page.html"
    out.write_text("earlier")
    for folder, target, message in [
        (tmp_path / "absent", out, "no run in or under"),
        (run, out, r"progress\.csv.*'high'"),
        (run, run / "config.yaml", r"such as report\.html"),
    ]:
        with pytest.raises(UserError, match=message):
            report([folder], target)
    assert out.read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["page.html", "run"]
