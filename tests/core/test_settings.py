import pytest

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.settings import Configurable, Named, Settings


class Tool(Configurable):
    pass


class Drill(Tool):
    class Options(Tool.Options):
        speeds: tuple[int, ...] = (1, 2)


class NamedTool(Named):
    base = Tool


class Box(Settings):
    tools: tuple[NamedTool, ...]


DRILL = f"{__name__}:Drill"


def test_a_named_class_is_saved_in_full_and_built_with_its_options():
    box = Box.parse({"tools": [DRILL, {"name": DRILL, "options": {"speeds": [3]}}]})
    saved = box.model_dump(mode="json")
    assert saved == {"tools": [{"name": DRILL, "options": {"speeds": speeds}} for speeds in ([1, 2], [3])]}
    assert [each.build().options.speeds for each in Box.parse(saved).tools] == [(1, 2), (3,)]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": DRILL, "options": {"speed": 1}}, "tools.0: options: unknown key 'speed'"),
        ({"name": DRILL, "speeds": [1]}, "tools.0: unknown key 'speeds'"),
        ({"options": {}}, "tools.0.name: Field required"),
        (f"{__name__}:Box", "must be a subclass of hrl_rollout.Tool"),
    ],
)
def test_a_wrong_entry_is_refused_when_it_is_read(entry, message):
    with pytest.raises(UserError, match=message):
        Box.parse({"tools": [entry]})
