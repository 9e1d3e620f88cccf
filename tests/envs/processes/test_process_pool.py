"""Worker processes: they never change a result, they fail clearly, and `auto` uses them only where that is safe."""

import json
import os
import signal
import socket
import sys
from contextlib import closing
from dataclasses import replace
from types import ModuleType

import gymnasium
import numpy as np
import psutil
import pytest
import remote_envs
from processes import mpiexec, run, started, wait_for
from tiny_runs import finish, progress, tiny

from hrl_rollout import Callbacks, RandomPolicy, RolloutWorker, Trainer
from hrl_rollout.cli.main import main
from hrl_rollout.core.errors import RunError, UserError
from hrl_rollout.envs.processes.channel import Channel, pickled
from hrl_rollout.envs.processes.pool import ProcessPool
from hrl_rollout.training.placement import CORES_VARIABLE, Share, best_count
from hrl_rollout.training.simulators import open_simulators

POINT = {"env.id": "remote_envs:Point-v0", "callbacks": None, "rollout_batch_size": 4}
SLOW = POINT | {"env.kwargs": {"sleep_s": 0.002}}
LONG_RUN = Share(cores=2, steps=10**6)


def trained(out, agent="flat", **settings):
    finish(Trainer(tiny(agent, POINT | settings), out))
    return progress(out)


def stepped_in(env):
    """The processes that step its slots."""
    infos = []
    worker = RolloutWorker(
        env, RandomPolicy(), callbacks={"on_episode_end": lambda info: infos.extend(info["episode"].infos.values())}
    )
    worker.generate_rollouts()
    assert not any(info["tensorflow"] for info in infos if info["pid"] != os.getpid())
    return {info["pid"] for info in infos}


def gone(pids):
    def running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(running, pids))


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("alone") / "run", workers=1)


@pytest.fixture
def fault(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT_FILE", str(tmp_path / "fault"))
    return tmp_path / "fault"


@pytest.fixture
def command(monkeypatch):
    """As if `hrl-rollout` were the program."""
    script = ModuleType("__main__")
    script.main = main
    monkeypatch.setitem(sys.modules, "__main__", script)


@pytest.fixture
def workers_pay(monkeypatch):
    monkeypatch.setattr("hrl_rollout.training.placement.best_count", lambda *_: 2)


def test_a_hierarchy_gives_the_same_progress_in_one_three_and_two_processes(tmp_path):
    settings = {"overlap": True, "env.action_repeat": 2}
    with Trainer(tiny("hierarchy", POINT | settings | {"workers": 3}), tmp_path / "run") as trainer:
        trainer.train()
        trainer.train()
        assert len(stepped_in(trainer.worker.levels()[-1].env) - {os.getpid()}) == 3
    with Trainer.resume(tmp_path / "run", ["workers=2"]) as trainer:
        trainer.train()
    finish(Trainer.resume(tmp_path / "run", ["workers=1"]))
    assert progress(tmp_path / "run") == trained(tmp_path / "alone", "hierarchy", workers=1, **settings)


def test_auto_trains_and_tests_a_slow_simulator_in_workers_and_leaves_none(command):
    train, test, _ = open_simulators(tiny("flat", SLOW), testing=True, share=LONG_RUN)
    pids = stepped_in(train)
    assert len(pids - {os.getpid()}) == 2 and stepped_in(test) == pids
    for pid in pids:
        os.kill(pid, signal.SIGTERM)  # as a scheduler does, before the run has ended its round
    assert stepped_in(train) == pids
    train.close()
    assert gone(pids)


class Reaching(Callbacks):
    """In mid-episode, and only once the run is under way."""

    steps = 0

    def on_episode_step(self, *, worker, base_env, episode, env_index, **_):
        self.steps += 1
        if self.steps > 50 and not worker.exploit:
            env = base_env.get_sub_environments()[env_index].unwrapped
            assert (env.position == episode.raw_observations["agent0"]["observation"]).all()


@pytest.mark.parametrize(
    ("settings", "share", "limit"),
    [
        (SLOW, Share(cores=2, steps=100), ""),
        (SLOW, Share(cores=1, steps=10**6), ""),
        (SLOW, LONG_RUN, "1"),
        (SLOW | {"callbacks": "test_process_pool:Reaching"}, LONG_RUN, ""),
    ],
    ids=["short run", "one core", "a sweep's share", "a callback"],
)
def test_auto_starts_no_worker(settings, share, limit, monkeypatch, command):
    monkeypatch.setenv(CORES_VARIABLE, limit)
    assert stepped_in(open_simulators(tiny("flat", settings), share=share).train) == {os.getpid()}


def test_auto_counts_the_workers_that_pay():
    assert best_count(6e-5, 10**9, slots=4, cores=8) == 1  # a point maze
    assert [best_count(0.01, 10**6, slots=8, cores=cores) for cores in (1, 2, 5, 64)] == [1, 2, 4, 8]


def states(env):
    """The states of one episode in each slot."""
    return RolloutWorker(env, RandomPolicy()).generate_rollouts()[0]["new_obs"].tolist()


def gusty(workers):
    config = tiny("flat", POINT | {"env.id": "remote_envs:Gusty-v0", "workers": workers})
    return open_simulators(config, share=LONG_RUN).train


def windy_entry():
    return replace(gymnasium.spec("Gusty-v0"), kwargs={"wind": 0.5})


CHANGES = {
    "remote_envs.WIND": lambda patch: patch.setattr(remote_envs, "WIND", 0.5),
    "remote_envs.Gusty.wind": lambda patch: patch.setattr(remote_envs.Gusty, "wind", 0.5),
    "remote_envs.draught": lambda patch: patch.setattr(remote_envs, "draught", lambda: 0.5),
    "remote_weather.TODAY": lambda patch: patch.setattr("remote_weather.TODAY.wind", 0.5),
    "os.environ": lambda patch: patch.setenv("GUSTY_WIND", "0.5"),
    "the registry": lambda patch: patch.setitem(gymnasium.registry, "Gusty-v0", windy_entry()),
}


@pytest.mark.parametrize("name", CHANGES)
def test_every_simulator_has_what_the_program_changed_though_it_shows_late(name, monkeypatch, caplog, workers_pay):
    calm = states(gusty(1))
    CHANGES[name](monkeypatch)
    assert states(gusty("auto")) == (windy := states(gusty(1))) != calm and not caplog.text
    with closing(gusty(2)) as train:
        assert states(train) == windy
        assert (name in caplog.text) == (stepped_in(train) == {os.getpid()}) == name.startswith("remote")


def test_workers_give_way_when_the_program_changes_something_in_mid_run(monkeypatch):
    with closing(gusty(2)) as train:
        assert len(stepped_in(train)) == 2
        monkeypatch.setattr(remote_envs, "WIND", 0.5)
        assert states(train) == states(gusty(1))


def test_auto_gives_a_script_workers_for_a_stock_task_until_it_changes_that(monkeypatch, workers_pay):
    def in_workers():
        config = tiny("flat", POINT | {"env.id": "ThinMaze-v0"})
        with closing(open_simulators(config, share=LONG_RUN).train) as train:
            return isinstance(train.inner, ProcessPool)

    assert in_workers()
    monkeypatch.setattr("hrl_rollout.tasks.thin_maze.ThinMazeEnv.close", lambda self: None)
    assert not in_workers()


def test_one_instance_per_process_becomes_one_per_worker_if_a_number_is_asked_for(monkeypatch):
    def opened(workers):
        monkeypatch.setattr(remote_envs.Point, "taken", True, raising=False)
        del remote_envs.Point.taken
        settings = POINT | {"env.kwargs": {"sleep_s": 0.002, "alone": True}, "workers": workers}
        return open_simulators(tiny("flat", settings), testing=True, share=LONG_RUN)

    assert stepped_in(opened("auto").train) == {os.getpid()}
    train, test, note = opened(2)
    assert train.num_envs == len(stepped_in(train) | stepped_in(test)) == 2 and "each of 2 workers" in note
    with pytest.raises(UserError, match="workers=1"):
        train.get_sub_environments()
    train.close()


def test_simulators_come_home_when_a_callback_reaches_for_them_or_info_cannot_travel(tmp_path, fault, expected, caplog):
    with Trainer(
        tiny("flat", POINT | {"workers": 2, "callbacks": "test_process_pool:Reaching"}), tmp_path / "run"
    ) as trainer:
        fault.write_text("warn")
        with pytest.warns(UserWarning, match="wheels"):
            trainer.train()
        fault.write_text("lock")
        finish(trainer)
    assert progress(tmp_path / "run") == expected
    kept = " ".join(json.loads((tmp_path / "run/meta.json").read_text())["warnings"])
    assert "slippery" in kept and "get_sub_environments" in kept and "cannot be sent" in kept


@pytest.mark.parametrize(("what", "message"), [("crash", r"died \(signal 9"), ("hang", r"hangs.*step\(\)")])
def test_a_lost_worker_ends_the_run_with_a_checkpoint(what, message, tmp_path, fault, expected, monkeypatch):
    with Trainer(tiny("flat", POINT | {"workers": 2}), tmp_path / "run") as trainer:
        pids = stepped_in(trainer.worker.env)
        trainer.train()

        def strike():
            fault.write_text(what)
            monkeypatch.setattr("hrl_rollout.envs.processes.process.PATIENCE_S", 1 if what == "hang" else 60)

        trainer.on_round, logged = strike, trainer.loop.env_steps
        with pytest.raises(RunError, match=message):
            trainer.train()
    assert gone(pids)
    fault.unlink()
    resumed = Trainer.resume(tmp_path / "run", ["workers=1"])
    assert resumed.loop.env_steps == trainer.loop.env_steps > logged
    finish(resumed)
    assert progress(tmp_path / "run") == expected


def test_an_environments_error_keeps_its_type_and_traceback_and_the_workers_go_on(fault):
    train = open_simulators(tiny("flat", POINT | {"workers": 2})).train
    fault.write_text("raise")
    with pytest.raises(ZeroDivisionError, match="in _fault"):
        stepped_in(train)
    fault.unlink()
    assert len(stepped_in(train)) == 2
    train.close()


SCRIPT = """
import os, sys, gymnasium, remote_envs
from pathlib import Path
from test_process_pool import LONG_RUN, SLOW, open_simulators, stepped_in, tiny

print("started")

class Own(remote_envs.Point):
    pass

make = lambda **kwargs: gymnasium.wrappers.TimeLimit(Own(**kwargs), 10)
gymnasium.register("Own-v0", Own, max_episode_steps=10)
for source in ({"env.id": None, "env.factory": "__main__:make"}, {"env.id": "Own-v0"}):
    assert stepped_in(open_simulators(tiny("flat", SLOW | source), share=LONG_RUN).train) == {os.getpid()}
    train = open_simulators(tiny("flat", SLOW | source | {"workers": 2})).train
    assert len(stepped_in(train)) == 2
Path(os.environ["FAULT_FILE"]).write_text("hang")
stepped_in(train)
"""


def test_a_script_without_a_main_guard_runs_once_and_leaves_no_worker_when_killed(tmp_path, fault):
    """Its class, lambda and id reach workers that are asked for, as a notebook's would."""
    (tmp_path / "script.py").write_text(SCRIPT)
    path = os.pathsep.join([os.path.dirname(__file__), os.environ["PYTHONPATH"]])
    with started([sys.executable, "-u", "script.py"], tmp_path, PYTHONPATH=path) as script:
        wait_for(lambda: len(list(tmp_path.glob("fault.*"))) == 2 or script.poll() is not None)
        assert script.poll() is None, script.stdout.read()
        script.kill()
        wait_for(lambda: gone(int(each.suffix[1:]) for each in tmp_path.glob("fault.*")), 30)
        assert script.stdout.read() == "started\n"


def test_ranks_have_workers_of_their_own(tmp_path):
    program = (
        "from tiny_runs import *; from hrl_rollout import Trainer; import psutil\n"
        "for workers in (1, 2):\n"
        f"    trainer = Trainer(tiny('flat', {POINT} | {{'workers': workers}}), f'run{{workers}}')\n"
        "    assert len(psutil.Process().children()) == 2 * (workers - 1)\n"
        "    finish(trainer)"
    )
    status, output = run([*mpiexec(2), sys.executable, "-c", program], tmp_path)
    assert status == 0, output
    assert progress(tmp_path / "run1") == progress(tmp_path / "run2") != []


def test_arrays_arrive_as_they_were_sent():
    near, far = map(Channel, socket.socketpair())
    message = {
        "plain": np.arange(1000.0),
        "empty": np.zeros((0, 3)),
        "scalars": [np.float32(0.1), np.True_, np.array(3)],
        "text": np.array(["a"]),
        "strided": np.eye(3)[:, 0],
    }
    near.send(pickled(message))
    received = far.receive()
    np.testing.assert_equal(received, message)
    assert received["plain"].flags.writeable
    assert list(map(type, received["scalars"])) == [np.float32, np.bool_, np.ndarray]
    near.close()
    far.close()


@pytest.mark.parametrize("workers", [0, 1.5, True, "many", 10**6])
def test_workers_is_auto_or_a_count(workers):
    with pytest.raises(UserError, match="workers: give auto, or a whole number"):
        tiny("flat", {"workers": workers})
