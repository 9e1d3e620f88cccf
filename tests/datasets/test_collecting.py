"""What `collect` writes for Minari, and how long it lets an episode run."""

import errno
import resource
from dataclasses import replace

import gymnasium
import minari
import pytest
from made_data import offline
from tiny_runs import finish, tiny
from toys import Plane

from hrl_rollout import Trainer, load
from hrl_rollout.api.calls import collect
from hrl_rollout.core.errors import UserError
from hrl_rollout.datasets.episodes import joined


class OwnClock(Plane):
    def reset(self, **kwargs):
        self.steps_taken = 0
        return super().reset(**kwargs)

    def step(self, action):
        *outcome, _, info = super().step(action)
        return *outcome, self.steps_taken == 1100, info


gymnasium.register("OwnClock-v0", OwnClock)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    finish(Trainer(tiny("flat", {"total_steps": 10}), folder := tmp_path_factory.mktemp("collect") / "run"))
    return folder


def test_minari_lists_what_is_written_among_its_own(run, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    collect(run, tmp_path / "lab/walk-v2", episodes=2)
    with pytest.raises(UserError, match="a name like NAME-v0"):
        collect(run, tmp_path / "walk", episodes=2)
    assert {name: each["total_episodes"] for name, each in minari.list_local_datasets().items()} == {"lab/walk-v2": 2}


def test_a_minari_dataset_of_another_environment_is_refused(run, tmp_path):
    collect(run, tmp_path / "walk-v0", episodes=1)
    Trainer(offline(str(tmp_path / "walk-v0"))).close()
    with pytest.raises(UserError, match="made in Walk-v0, and this run is in Plane-v0"):
        Trainer(offline(str(tmp_path / "walk-v0"), "flat", {"env.id": "Plane-v0"}))


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")  # from a file that HDF5 cannot close
@pytest.mark.parametrize("name", ["walk-v0", "walk.npz"])
def test_a_full_disk_gives_an_error_and_leaves_nothing(name, run, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", True)  # Python would keep a file that the limit cut short
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError) as raised:
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
        try:
            collect(run, tmp_path / name, episodes=20, noise=0.5)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert raised.value.errno == errno.EFBIG and not list(tmp_path.iterdir())


def test_an_environment_whose_action_bounds_have_changed_is_refused(run, tmp_path, monkeypatch):
    wider = replace(gymnasium.spec("Plane-v0"), id="Walk-v0", kwargs={"bounds": (-2, 2)})
    monkeypatch.setitem(gymnasium.registry, "Walk-v0", wider)
    with pytest.raises(UserError, match="trained on actions from"):
        collect(run, tmp_path / "walk.npz", episodes=1)


def test_an_environment_may_keep_its_own_time(run, tmp_path):
    overrides = ["env.id=OwnClock-v0", "env.success=final_step"]
    assert collect(run, tmp_path / "long.npz", episodes=1, overrides=overrides)[0] == 1100


def test_episodes_may_leave_out_their_success_but_not_what_rewards_read(run):
    task = load(run).policy.task
    plain = {"observations": [[0], [1]], "actions": [[1]], "rewards": [5], "terminations": [True], "infos": None}
    told = plain | {"infos": {"success": [False, True], "effort": [0, 3]}}
    arrays = joined([told, told], task, ["effort"])
    assert (arrays["successes"].tolist(), arrays["infos/effort"].ravel().tolist()) == ([1, 0, 1, 0], [3, 0, 3, 0])
    assert "successes" not in joined([told, plain], task, [])
    with pytest.raises(UserError, match="only some of its episodes hold infos/effort"):
        joined([plain, told], task, ["effort"])
