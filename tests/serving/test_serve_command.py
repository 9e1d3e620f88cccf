"""`serve` as a process, and the example that uses it."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from processes import forked, run
from served import SPACES, play
from toys import plane

import hrl_rollout
from hrl_rollout import PolicyClient

ROOT = Path(__file__).parents[2]
NO_TENSORFLOW = "import sys; sys.modules['tensorflow'] = None; "
SERVE = [sys.executable, "-c", NO_TENSORFLOW + "from hrl_rollout.cli.main import main; main()", "serve"]
NETWORKS = [{"policy": "actor-critic", "learner": None}, {"policy": "actor-critic", "learner": None, "horizon": 2}]


@contextmanager
def serve(*arguments, says=""):
    """Yields the URL of a server that cannot import TensorFlow, and ends it with Ctrl-C."""
    with subprocess.Popen([*SERVE, *map(str, arguments), "--port=0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[2]
        finally:
            server.send_signal(signal.SIGINT)
            output = server.communicate()[0]
    assert server.returncode == 0
    assert says in output


def test_ctrl_c_saves_a_run_that_resumes_loads_and_serves(tmp_path):
    file, folder = tmp_path / "robot.yaml", tmp_path / "run"
    file.write_text(json.dumps({"env": {"spaces": SPACES}, "levels": NETWORKS}))
    with serve(file, "--out", folder, says="Saved at 5 steps") as url, PolicyClient(url) as client:
        play(client)
    with serve(folder, "--resume", "total_steps=500", says="Saved at 12 steps") as url, PolicyClient(url) as client:
        play(client, steps=7)

    agent, env, expected = hrl_rollout.load(folder), plane()(), []
    observation, _ = env.reset(seed=3)
    for _ in range(5):
        expected.append(agent.act(observation))
        observation = env.step(expected[-1])[0]
    with serve(folder) as url:
        for mode in ("remote", "local"):
            with PolicyClient(url, mode) as client:
                np.testing.assert_array_equal(play(client, seed=3), expected)
                assert client.status()["episodes_kept"] == 0


def test_a_missing_extra_exits_with_2_and_leaves_no_folder(tmp_path):
    code = "import sys; sys.modules['fastapi'] = None; from hrl_rollout.cli.main import main; main()"
    status, output = run([sys.executable, "-c", code, "serve", "her", "--port=0"], tmp_path)
    assert (status, "'serve' extra" in output) == (2, True), output
    assert not any(tmp_path.iterdir())


def test_a_misspelt_limit_exits_with_2_and_leaves_no_folder(tmp_path):
    status, output = forked(["serve", "her", "--limit", "open_episode=1", "--port=0"], tmp_path)
    assert (status, "'open_episodes'" in output) == (2, True), output
    assert not (tmp_path / "runs").exists()


def test_the_example_trains_and_its_local_client_needs_no_tensorflow(tmp_path):
    code = NO_TENSORFLOW + "import runpy; runpy.run_path('experiments/outside_simulator.py', run_name='__main__')"
    command = [sys.executable, "-c", code, "--mode=local", "--steps=300", "--episodes=2", f"--out={tmp_path}"]
    output = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert json.loads(output.splitlines()[-1])["episodes"] == 2
    assert hrl_rollout.load(tmp_path).policy.normaliser.get_state()["count"] > 0  # the learner has run
