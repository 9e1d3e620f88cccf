"""Each run that a script's loop trains keeps its own environment."""

import sys
from types import ModuleType

import pytest
from toys import plane_config

import hrl_rollout
from hrl_rollout.analysis.reports.groups import group_runs
from hrl_rollout.analysis.runs import find_runs
from hrl_rollout.core.errors import UserError

SCRIPT = """
from functools import partial
from types import SimpleNamespace
from toys import Plane, plane

def build():
    return plane(5, size=size)()

class Sized(Plane):
    def __init__(self):
        super().__init__(size, terminates=True)

    def step(self, action):
        return *super().step(action)[:3], True, {{}}

def closure():
    def resize(to):
        nonlocal held
        held = to
        return make
    held, make = 0, lambda: plane(5, size=held)()
    return resize

options, table, resize = SimpleNamespace(), {{}}, closure()
for seed, size in enumerate([2, 2, 3]):
    options.size = table["size"] = size
    def redefined(size=size):
        return plane(5, size=size)()
    train({factory}, seed)
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    """Runs a text as the script, and gives its variables."""

    def train(factory, seed=0):
        settings = {"env.factory": factory, "seed": seed, "evaluation.episodes": 0, "total_steps": 4}
        module.runs.append(hrl_rollout.train(plane_config(), settings, tmp_path / str(len(module.runs)), quiet=True))

    def run(text):
        exec(text, vars(module))
        return module

    monkeypatch.setitem(sys.modules, "__main__", module := ModuleType("__main__"))
    module.train, module.runs = train, []
    return run


def goal_size(run):
    return len(hrl_rollout.evaluate(run, episodes=1, details=True)["details"][0]["goal"])


@pytest.mark.parametrize(
    "factory",
    [
        "redefined",
        "'__main__:redefined'",
        "build",
        "lambda: build()",
        "partial(build)",
        "Sized",
        "resize(size)",
        "lambda: plane(5, size=options.size)()",
        "lambda: plane(5, size=table['size'])()",
    ],
)
def test_a_run_is_scored_on_its_own_environment_and_pooled_with_its_like(factory, script):
    ended = script(SCRIPT.format(factory=factory))
    assert [goal_size(run) for run in ended.runs] == [2, 2, 3]
    assert sorted(len(group.runs) for group in group_runs(find_runs(ended.runs))) == [1, 2]
    assert ended.size == ended.options.size == ended.table["size"] == 3


def test_what_a_factory_writes_reaches_the_script(script):
    ended = script(
        "from toys import plane\nmade, count = [], 0\n"
        "def make():\n    global count\n    count += 1\n    made.append(plane(5)())\n    return made[-1]\n"
        "train(make)"
    )
    assert ended.count == len(ended.made) > 1


def test_an_environment_that_reads_a_changed_variable_as_it_steps_is_refused(script):
    ended = script(
        "from toys import Plane\n"
        "class Windy(Plane):\n    def step(self, action):\n        return *super().step(action * pace)[:3], True, {}\n"
        "for pace in (1, 0):\n    train(Windy)"
    )
    assert goal_size(ended.runs[1]) == 2
    with pytest.raises(UserError, match="reads `pace` as it runs"):
        goal_size(ended.runs[0])


def test_the_script_scores_its_run_when_it_is_run_again(script, caplog):
    ended = script("from toys import plane\ndef make():\n    return plane(5, size=3)()\ntrain(make)")
    (pinned,) = [name for name in vars(ended) if name.startswith("_make_")]
    delattr(ended, pinned)
    assert goal_size(ended.runs[0]) == 3 and "not as it was" not in caplog.text
    script("def make():\n    return plane(9, size=3)()")
    assert goal_size(ended.runs[0]) == 3 and "not as it was" in caplog.text
