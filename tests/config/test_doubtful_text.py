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


@pytest.mark.parametrize(("word", "meant"), [("no", "false"), ("Off", "false"), ("YES", "true"), ("on", "true")])
def test_an_unquoted_yes_or_no_gets_a_warning(word, meant, written, caplog):
    finish(Trainer(load_config(written(CONFIG), [f"env.kwargs.lights=[{word}]"])))
    (message,) = caplog.messages
    assert f"env.kwargs.lights.0 is the text '{word}'" in message
    assert f"Write {meant}" in message


def test_a_quoted_one_gets_none_even_on_resuming(written, tmp_path, caplog):
    finish(Trainer(load_config(written(CONFIG), ["env.kwargs.language='no'", "compute_Q=off"]), tmp_path / "run"))
    assert finish(Trainer.resume(tmp_path / "run", ["total_steps=200"])).config.env.kwargs == {"language": "no"}
    assert caplog.messages == []


@pytest.mark.parametrize("place", [index for index, character in enumerate(CONFIG) if character == " "])
def test_a_no_break_space_is_named_wherever_it_stands(place, written):
    with pytest.raises(UserError, match="no-break space"):
        load_config(written(f"{CONFIG[:place]}\u00a0{CONFIG[place + 1 :]}"))


def test_one_in_a_comment_does_no_harm_and_one_in_an_override_is_named(written):
    assert load_config(written(f"# 10\u00a0steps\n{CONFIG}")) == load_config(written(CONFIG))
    with pytest.raises(UserError, match="narrow no-break space"):
        load_config("her", ["total_steps=10\u202f000"])
