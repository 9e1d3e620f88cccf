"""Pictures in observations, and entries that only training may use."""

import json
import sys

import gymnasium
import numpy as np
import onnxruntime
import pytest
from filmed import Filmed, picture_of
from gymnasium import spaces
from processes import run
from tiny_runs import finish, progress, tiny

import hrl_rollout
from hrl_rollout import Trainer, load_config
from hrl_rollout.api.calls import export
from hrl_rollout.core.errors import UserError
from hrl_rollout.envs.contract import entries
from hrl_rollout.envs.contract.adapter import describe_spaces
from hrl_rollout.policies.inputs.senses import Encoder
from hrl_rollout.replay.buffer import ReplayBuffer
from hrl_rollout.replay.frames import FrameBuffer

FILMED = {"env.id": "filmed:Filmed-v0", "workers": 1, "total_steps": 80}
HIDDEN = FILMED | {"env.privileged": ["achieved_goal"]}


def task_of(space):
    return describe_spaces(space, spaces.Discrete(2))


def bytes_of(*shape):
    return spaces.Box(0, 255, shape, np.uint8)


@pytest.mark.parametrize(
    ("space", "vectors", "pixels"),
    [
        (bytes_of(48, 48, 3), 0, 24 * 24 * 3),
        (bytes_of(480, 640, 3), 0, 24 * 32 * 3),
        (bytes_of(4, 84, 84), 0, 32 * 32 * 4),  # 28 a side, in whole tiles
        (bytes_of(2, 16, 16, 3), 0, 16 * 16 * 6),
        (spaces.Tuple([spaces.Box(0, 1, (16, 16)), spaces.Discrete(3)]), 1, 16 * 16),
        (bytes_of(7, 7, 3), 147, 0),
        (spaces.Box(-1, 1, (20, 20)), 400, 0),
    ],
)
def test_pictures_are_told_from_other_arrays(space, vectors, pixels):
    task = task_of(space)
    assert (task.vector_size, task.flatten([space.sample()]).size) == (vectors, vectors + pixels)


def test_a_picture_is_the_same_state_in_any_form():
    picture = np.random.default_rng(0).integers(256, size=(20, 24, 3), dtype=np.uint8)
    forms = [
        (bytes_of(20, 24, 3), picture),
        (bytes_of(3, 20, 24), picture.transpose(2, 0, 1)),
        (spaces.Box(0, 1, (20, 24, 3)), picture / 255),
        (bytes_of(40, 48, 3), picture.repeat(2, 0).repeat(2, 1)),
    ]
    first, *others = (task_of(space).flatten([raw]) for space, raw in forms)
    assert all(np.array_equal(first, other) for other in others)
    assert np.array_equal(first[0, :48], picture[:4, :4].ravel())


def test_the_encoder_is_a_convolution():
    rng, encoder = np.random.default_rng(0), Encoder((16 * 24 * 3, 5))
    picture, weights = rng.integers(256, size=(16, 24, 3)), encoder.initial(rng)
    first, _, second, _, dense, _ = (weights[part] for part in encoder.parts)

    def convolved(x, kernel, side):
        rows = [
            [x[down : down + side, across : across + side].ravel() for across in range(0, x.shape[1], side)]
            for down in range(0, len(x), side)
        ]
        return np.maximum(rows @ kernel.reshape(len(rows[0][0]), -1), 0)

    code = convolved(convolved(picture, first, 4), second, 2).ravel() @ dense.reshape(-1, 5)
    found = encoder(weights, task_of(bytes_of(16, 24, 3)).flatten([picture]))
    np.testing.assert_allclose(found[0], (code - code.mean()) / code.std(), atol=1e-4)


def test_replay_holds_each_frame_once_and_gives_back_whole_states():
    rng, plain = np.random.default_rng(0), ReplayBuffer(100)
    buffer, restored = (FrameBuffer(11, ("moved",), slice(1, 4)) for _ in range(2))
    for _ in range(5):
        states = np.float32(np.column_stack([rng.random(4), rng.integers(256, size=(4, 3)), rng.random(4)]))
        for each in (buffer, plain):
            each.add({"obs": states[:-1], "new_obs": states[1:], "moved": np.ones(3, bool)})
    restored.restore(buffer.end, buffer.since(0))
    for each in (buffer, restored):  # 12 frames are three episodes of three steps
        assert (each.first, each.end, each.count("moved")) == (6, 15, 9)
        for name in ("obs", "new_obs"):
            assert np.array_equal(each.get(name, np.arange(6, 15)), plain.get(name, np.arange(6, 15)))
    assert buffer.since(0)["frames"].dtype == np.uint8


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    level = {"options": {"hidden": [32, 32]}, "learner": {"batch_size": 32, "updates_per_step": 1}}
    settings = {"levels": [level], "total_steps": 900, "steps_per_iteration": 300, "evaluation.episodes": 20}
    finish(Trainer(tiny("flat", HIDDEN | settings), folder := tmp_path_factory.mktemp("run") / "hidden"))
    return folder


def test_the_final_actor_does_without_what_is_privileged(learned, tmp_path):
    export(learned, tmp_path / "policy.onnx")
    model, agent = onnxruntime.InferenceSession(tmp_path / "policy.onnx"), hrl_rollout.load(learned)
    assert [each.name for each in model.get_inputs()] == ["observation", "desired_goal"]
    assert float(progress(learned)[-1]["test/success_rate"]) >= 0.9
    for seed in range(5):
        raw, _ = Filmed().reset(seed=seed)
        absent = {key: raw[key] for key in ("observation", "desired_goal")}
        actions = []
        for given in (raw, absent, raw | {"achieved_goal": [np.nan, 7]}):
            agent.reset()
            actions.append(agent.act(given))
        assert np.array_equal(actions, [actions[0]] * 3)
        (exported,) = model.run(None, {key: np.float32([value]) for key, value in absent.items()})
        np.testing.assert_allclose(exported[0], actions[0], atol=1e-4)
        estimate = agent.policy.estimated(agent.policy.task.split(raw)[0][None])[0, -2:]
        assert 0 < np.abs(estimate - raw["achieved_goal"]).max() < 0.15


def test_training_sees_the_truth_at_every_level_and_tests_do_not():
    def shown(batch):
        return trainer.worker.policy.task.flatten(
            [{"observation": picture_of(at), "achieved_goal": at, "desired_goal": at} for at in batch["obs"][:, -2:]]
        )[:, :-2]

    with Trainer(tiny("hierarchy", HIDDEN | {"obs_noise_coeff": 0})) as trainer:
        for worker, truthful in ((trainer.worker, True), (trainer.evaluator.worker, False)):
            matches = [np.abs(shown(batch) - batch["obs"]).max() <= 1 for batch in worker.generate_rollouts()]
            assert matches == [truthful] * 3


class Lamp(gymnasium.Env):
    """The whole observation is a picture, and the action that pays is the side that its spot is on."""

    observation_space, action_space = bytes_of(3, 16, 16), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side = self.np_random.integers(2)
        return picture_of([0, self.side - 0.5]).transpose(2, 0, 1), {}

    def step(self, action):
        return np.zeros((3, 16, 16), np.uint8), float(action == self.side), True, False, {}


def test_the_reward_alone_trains_the_encoder():
    level = {"policy": "q-network", "learner": {"batch_size": 16, "updates_per_step": 1}}
    settings = {"env": {"factory": f"{__name__}:Lamp"}, "total_steps": 100, "workers": 1, "evaluation.episodes": 20}
    with Trainer(tiny("flat", settings | {"levels": [level | {"replay": {"relabel": {"real": 1}}}]})) as trainer:
        before = trainer.worker.policy.weights["encoder"]
        assert trainer.train()["metrics"]["test/return"] == 1
        assert not np.array_equal(trainer.worker.policy.weights["encoder"], before)


def test_a_run_that_saw_a_picture_as_a_vector_goes_on_so(tmp_path, monkeypatch):
    def stored_without_layout(self):
        tasks = self.worker.env.tasks
        return {agent: task.model_dump(exclude={"layout"}) for agent, task in tasks.items()}

    with monkeypatch.context() as earlier:
        earlier.setattr(entries, "_picture", lambda space: None)
        earlier.setattr(Trainer, "_tasks", stored_without_layout)
        finish(Trainer(tiny("flat", FILMED | {"total_steps": 160}), tmp_path / "whole"))
        finish(Trainer(tiny("flat", FILMED), tmp_path / "half"))
    finish(Trainer.resume(tmp_path / "half", ["total_steps=160"]))
    assert progress(tmp_path / "half") == progress(tmp_path / "whole")
    assert "encoder" not in hrl_rollout.load(tmp_path / "half").policy.weights
    assert hrl_rollout.evaluate(tmp_path / "half", episodes=2)["episodes"] == 2


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"env.privileged": ["achieved"]}, "no entry 'achieved'.*achieved_goal"),
        ({"env.privileged": ["desired_goal"]}, "no entry 'desired_goal'"),
        ({"env.privileged": ["observation"]}, "holds a picture"),
        ({"env.privileged": ["observation", "achieved_goal"], "env.id": "tiny_runs:Walk-v0"}, "nothing to see"),
        ({"levels": [{"policy": "random"}]}, "the lowest level learns to estimate"),
    ],
)
def test_what_cannot_be_estimated_is_refused(settings, words):
    with pytest.raises(UserError, match=words):
        Trainer(tiny("flat", HIDDEN | settings))


def test_auto_sizes_replay_to_the_memory(monkeypatch):
    monkeypatch.setattr("hrl_rollout.auto.rules.sources.memory_limit", lambda: 8 * 768 * 5000)
    assert load_config("auto", {"env.id": "filmed:Filmed-v0"}).levels[-1].replay.capacity == 5000


FETCH = """
import json, gymnasium, hrl_rollout
env, other = (gymnasium.make("FetchReachCamera-v0") for _ in range(2))
first, _ = env.reset(seed=0)
other.close()
second, _ = env.reset(seed=1)
moved = env.step(env.action_space.high)[0]
same = lambda one, two, key: bool((one[key] == two[key]).all())
starts = [same(first, second, key) for key in ("desired_goal", "observation")]
print(json.dumps([first in env.observation_space, *starts, same(second, moved, "observation")]))
"""


def test_fetch_s_camera_shows_the_arm_and_not_the_goal(tmp_path):
    _, output = run([sys.executable, "-c", FETCH], tmp_path, MUJOCO_GL="osmesa", PYOPENGL_PLATFORM="osmesa")
    assert json.loads(output) == [True, False, True, False]
