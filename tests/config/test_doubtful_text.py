"""Text in a config that looks like one thing and reads as another."""

import pytest
from tiny_runs import finish

from hrl_rollout import Trainer, load_config
from hrl_rollout.core.errors import UserError

CONFIG = "env:\n  id: habits:CartSound-v0\nlevels:\n  - policy: random\ntotal_steps: 10\nevaluation: {episodes: 1}\n"


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "task.yaml").write_text(text, encoding="utf-8")
        return tmp_path / "task.yaml"

    return write


@pytest.mark.parametrize("word", ["no", "Off", "YES", "on"])
def test_an_unquoted_yes_or_no_without_a_type_is_refused(word, written):
    with pytest.raises(UserError, match=f"env.kwargs.lights.0: {word} could be text or a boolean"):
        load_config(written(CONFIG), [f"env.kwargs.lights=[{word}]"])


def test_quoted_text_stays_text_on_resuming(written, tmp_path):
    overrides = ["env.kwargs={language: 'no', on: 1, title: 'a\u00a0b'}", "compute_Q=off"]
    finish(Trainer(load_config(written(CONFIG), overrides), tmp_path / "run"))
    with Trainer.resume(tmp_path / "run") as trainer:
        assert trainer.config.env.kwargs == {"language": "no", "on": 1, "title": "a\u00a0b"}
        assert trainer.config.compute_Q is False


WITH_KWARGS = CONFIG.replace("env:\n", "env:\n  kwargs:\n    size: 3\n    lights: false \n")


@pytest.mark.parametrize("place", [index for index, character in enumerate(WITH_KWARGS) if character == " "])
def test_a_no_break_space_is_refused_wherever_it_stands(place, written):
    with pytest.raises(UserError, match=r"(?s)line \d+.*\\xa0"):
        load_config(written(f"{WITH_KWARGS[:place]}\u00a0{WITH_KWARGS[place + 1 :]}"))


def test_one_in_a_comment_does_no_harm_and_one_in_an_override_is_shown(written):
    assert load_config(written(f"# 10\u00a0steps\n{CONFIG}")) == load_config(written(CONFIG))
    with pytest.raises(UserError, match=r"10\\u202f000"):
        load_config("her", ["total_steps=10\u202f000"])
