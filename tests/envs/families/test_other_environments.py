"""Environments that keep their goals in some other way, or have text in their observations."""

import re

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from tiny_runs import finish, progress, tiny

import hrl_rollout
from hrl_rollout import Trainer, load_config
from hrl_rollout.config.env_settings import EnvSettings
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_view import GoalView
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.contract.checker.checkup import check
from hrl_rollout.envs.contract.measuring import tolerances_in_words
from hrl_rollout.serving.protocol import Refusal
from hrl_rollout.serving.values import read_observation


class Rover(gymnasium.Env):
    """Observes a clock, its position and a decoy. `goal` says how it shows where to go."""

    action_space = spaces.Box(-1, 1, (2,), np.float32)

    def __init__(self, goal="short", tolerance=0.3, tells=True):
        self.goal, self.tolerance, self.tells = goal, tolerance, tells
        self.observation_space = spaces.Box(-2, 2, (6 if goal == "observed" else 4,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.clock, (self.position, self.target) = 0, self.np_random.uniform(-1, 1, (2, 2))
        goals = {"short": self.target, "whole": np.r_[1, self.target, 0]}
        return self.observe(), {"goal": goals[self.goal]} if self.goal in goals else {}

    def step(self, action):
        self.clock, self.position = self.clock + 0.1, (self.position + 0.3 * action).clip(-1, 1)
        success = np.linalg.norm(self.position - self.target) < self.tolerance
        return self.observe(), -1.0, False, False, {"success": success} if self.tells else {}

    def observe(self):
        return np.r_[self.clock, self.position, self.np_random.uniform(-1, 1), self.target][
            : self.observation_space.shape[0]
        ]


class Chores(gymnasium.Env):
    """Goals are dicts, and the reward counts the keys that are met."""

    action_space = spaces.Box(-1, 1, (3,), np.float32)
    goals = spaces.Dict(tap=spaces.Box(-1, 1, (1,), np.float64), cup=spaces.Box(-1, 1, (2,), np.float64))
    observation_space = spaces.Dict(observation=spaces.Box(-1, 1, (3,)), achieved_goal=goals, desired_goal=goals)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.goal = self.np_random.uniform(-1, 1, (2, 3))
        return self.observe(), {}

    def step(self, action):
        self.state = (self.state + 0.3 * action).clip(-1, 1)
        raw = self.observe()
        reward = self.compute_reward(raw["achieved_goal"], raw["desired_goal"], {})
        return raw, reward, False, False, {"is_success": reward == 2}

    def observe(self):
        achieved, desired = ({"tap": each[:1], "cup": each[1:]} for each in (self.state, self.goal))
        return {"observation": self.state, "achieved_goal": achieved, "desired_goal": desired}

    def compute_reward(self, achieved, desired, info):
        near = [
            np.linalg.norm(achieved[key] - desired[key], axis=-1) < size for key, size in (("tap", 0.1), ("cup", 0.4))
        ]
        return np.sum(near, axis=0)


gymnasium.register("Rover-v0", Rover, max_episode_steps=10)
gymnasium.register("Chores-v0", Chores, max_episode_steps=10)


def trained(folder, env, **more):
    finish(Trainer(tiny("flat", {"env": env, "total_steps": 80} | more), folder))
    return hrl_rollout.load(folder)


def groups_of(task):
    return [(group.dims, group.tolerance) for group in task.goal_space.groups]


@pytest.mark.parametrize("goal", ["short", "whole"])
def test_a_goal_in_info_is_found_and_a_loaded_agent_takes_it(goal, tmp_path, capfd):
    settings = {"id": "Rover-v0", "kwargs": {"goal": goal}}
    agent = trained(tmp_path / "run", settings)
    view = agent.policy.task.goal_view
    assert (view.dims, view.tolerance) == ((1, 2), pytest.approx(0.3, abs=0.02))
    assert "Warning" not in capfd.readouterr().err

    raw, info = gymnasium.make("Rover-v0", goal=goal).reset(seed=1)
    with pytest.raises(UserError, match=r"reset\(goal=info\['goal'\]\)"):
        agent.act(raw)
    agent.reset(seed=0, goal=info["goal"])
    action = agent.act(raw)
    wrapped = calls.reset(EnvSettings(**settings).make(), 1)
    assert agent.goals[0] == pytest.approx(wrapped["desired_goal"])
    agent.reset(seed=0)
    assert np.array_equal(agent.act(wrapped), action)

    sent = {"observation": raw.tolist(), "goal": info["goal"].tolist()}
    assert calls.same(read_observation(sent, agent.policy.task, list), wrapped)
    with pytest.raises(Refusal, match="observation and goal"):
        read_observation(raw.tolist(), agent.policy.task, list)


def test_a_goal_in_info_without_a_success_test_is_left_out_with_a_note():
    task, _ = describe(EnvSettings(id="Rover-v0", kwargs={"tells": False}).make())
    assert task.goal_space.size == 0 and "do not see the goal" in task.notes[0]


def test_a_goal_in_info_that_chance_never_meets_is_refused_with_a_setting_to_adapt():
    settings = {"env": {"id": "Rover-v0", "kwargs": {"tolerance": 1e-6}}}
    with pytest.raises(UserError, match=r"do not show when the goal.*env\.goal=null") as refusal:
        Trainer(tiny("flat", settings))
    (setting,) = re.findall(r"env\.goal='(.*)'", str(refusal.value))
    config = hrl_rollout.load_config(settings | {"levels": [{"policy": "random"}]}, [f"env.goal={setting}"])
    assert config.env.make().goal_view == GoalView(dims=(0, 1), tolerance=0.05, info="goal")


def test_a_stored_run_keeps_a_goal_that_would_not_be_found_again():
    view = GoalView(dims=(1, 2), tolerance=0.1, info="goal")
    task, _ = describe(EnvSettings(id="Rover-v0", goal=view).make())
    assert EnvSettings(id="Rover-v0", kwargs={"tolerance": 1e-6}).as_trained(task).make().goal_view == view


def test_a_run_without_hindsight_must_say_whether_a_goal_in_info_replaces_its_reward():
    settings = {"env": {"id": "Rover-v0"}, "levels.0.replay.relabel": {"real": 1}}
    with pytest.raises(UserError, match=r"env\.goal=null to learn from"):
        Trainer(tiny("flat", settings))
    with Trainer(tiny("flat", settings | {"env.goal": None})) as trainer:
        assert set(trainer.worker.generate_rollouts()[0]["rewards"]) == {-1}


def test_a_run_that_was_trained_without_its_goal_stays_so(tmp_path):
    trained(run := tmp_path / "run", {"id": "Rover-v0", "goal": None}, levels=[{"learner": None}])
    for file, line in (("config.yaml", "\n  goal: null"), ("meta.json", '"goal": null,')):
        text = (run / file).read_text()
        assert line in text
        (run / file).write_text(text.replace(line, ""))  # as before there was such a setting
    trainer = finish(Trainer.resume(run, ["total_steps=160"]))
    assert (trainer.config.env.goal, trainer.worker.policy.task.state_size) == ("auto", 4)
    agent = hrl_rollout.load(run)
    agent.reset(seed=0, goal=np.zeros(2))
    assert agent.act(np.zeros(4)).shape == (2,)


def test_a_goal_is_named_by_its_place_in_the_observation(tmp_path):
    goal = {"dims": [1, 2], "desired_dims": [4, 5], "tolerance": 0.25}
    agent = trained(tmp_path / "run", {"id": "Rover-v0", "kwargs": {"goal": "observed", "tells": False}, "goal": goal})
    task = agent.policy.task
    assert (task.observation_size, groups_of(task), task.success) == (4, [((0, 1), 0.25)], "arrival")
    agent.act(np.arange(6.0))
    assert agent.goals[0].tolist() == [4, 5]


def test_named_terms_of_info_stay_in_the_reward_under_any_goal():
    goal = {"dims": [0], "value": [0.2], "tolerance": 0.15, "terms": {"reward_ctrl": 2}}
    settings = {"env": {"id": "Swimmer-v5", "kwargs": {"max_episode_steps": 5}, "goal": goal}}
    with Trainer(tiny("flat", settings)) as trainer:
        (batch,) = trainer.worker.generate_rollouts()
        task, reward = trainer.worker.policy.task, trainer.worker.env.reward
    cost, achieved = 2e-4 * np.square(batch["actions"]).sum(1), batch["new_obs"][:, -1:]  # the swimmer's weight is 1e-4
    assert batch["rewards"] == pytest.approx(batch["success"] - cost)
    assert reward(achieved, achieved, batch["info"]) == pytest.approx(-cost, abs=1e-7)
    assert reward(achieved, achieved + 1, batch["info"]) == pytest.approx(-1 - cost)
    assert "0 elsewhere, plus 2 × info['reward_ctrl'], in place of the reward of step()" in task.notes[-1]
    with pytest.raises(UserError, match=r"one number in info\['ctrl'\].*'reward_ctrl'"):
        Trainer(tiny("flat", settings | {"env.goal.terms": {"ctrl": 1}}))


@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_an_id_that_is_registered_again_is_measured_again():
    settings = EnvSettings(id="Replaced-v0")
    for tolerance in (0.3, 0.6):
        gymnasium.register("Replaced-v0", Rover, max_episode_steps=10, kwargs={"tolerance": tolerance})
        assert settings.make().goal_view.tolerance == pytest.approx(tolerance, abs=0.03)


def test_a_fixed_goal_is_paid_and_reported():
    env = EnvSettings(id="MountainCarContinuous-v0", goal={"dims": [0], "value": [-0.5], "tolerance": 0.2}).make()
    assert env.reset(seed=0)[0]["desired_goal"] == [-0.5]
    assert env.step(np.zeros(1))[1::3] == (1, {"success": True})


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({"dims": [1]}, "one of info, desired_dims and value"),
        ({"dims": [1], "value": [0, 0]}, "needs 1 entries"),
        ({"dims": [4], "value": [0]}, "entries are 0 to 3"),
        ({"dims": [1], "info": "target"}, r"keys \['goal'\]"),
        ({"dims": [1], "info": "goal"}, "has 2 numbers"),
        ({"dim": [1]}, "goal: unknown key 'dim'"),
    ],
)
def test_a_faulty_goal_setting_is_refused(goal, message):
    with pytest.raises(UserError, match=message):
        EnvSettings.parse({"id": "Rover-v0", "goal": goal | {"tolerance": 1}}).make().reset()


def test_each_key_of_a_goal_is_a_unit_for_masks(tmp_path):
    agent = trained(tmp_path / "run", {"id": "Chores-v0"}, curriculum_sampling="stochastic3_30_10_2_20")
    task = agent.policy.task
    assert (task.goal_keys, groups_of(task)) == ((("cup", 2), ("tap", 1)), [((0, 1), 0.4), ((2,), 0.1)])
    assert sum(name.startswith("train/unit_drawn/") for name in progress(tmp_path / "run")[0]) == 2

    raw, _ = Chores().reset(seed=0)
    agent.act(raw)
    assert agent.goals[0] == pytest.approx(np.r_[raw["desired_goal"]["cup"], raw["desired_goal"]["tap"]])
    sent = {key: {name: part.tolist() for name, part in raw[key].items()} for key in ("achieved_goal", "desired_goal")}
    served = read_observation(sent | {"observation": raw["observation"].tolist()}, task, list)
    assert np.array_equal(task.flatten([served]), task.flatten([raw]))


def test_the_kitchen_is_done_when_it_says_so():
    env = EnvSettings(id="FrankaKitchen-v1", kwargs={"tasks_to_complete": ["microwave", "slide cabinet"]}).make()
    task, reward = describe(env)
    assert (groups_of(task), task.success, reward.batched) == ([((0,), 0.3), ((1,), 0.3)], "arrival", True)
    env.reset(seed=0)
    for joint, angle, done in (
        ("microwave", -0.5, False),
        ("slide_cabinet", 0.04, False),
        ("slide_cabinet", 0.1, True),
    ):
        env.unwrapped.data.joint(joint).qpos = angle
        _, paid, terminated, _, info = env.step(np.zeros(9))
        assert paid == terminated == info["success"] == done


def test_auto_learns_from_the_success_test_of_a_dense_task_unless_told_otherwise():
    chosen, own = (load_config("FetchReachDense-v4", more).env for more in ([], ["env.reward=own"]))
    (_, sparse), (_, dense) = describe(chosen.make()), describe(own.make())
    assert (chosen.reward, sparse.sparse, dense.sparse) == ("success", True, False)
    assert sparse(np.array([[0, 0, 0.04], [0, 0, 0.06]]), np.zeros((2, 3))).tolist() == [0, -1]


def test_parking_passes_the_checks_with_its_own_threshold(monkeypatch):
    monkeypatch.setattr("hrl_rollout.envs.contract.trials._BRIEF_STEPS", 80)
    checkup = check(env := EnvSettings(id="parking-v0").make(), brief=True)
    task = checkup.task
    assert (checkup.problems, task.success, task.episode_steps, checkup.reward.sparse) == ([], "final_step", 500, False)
    assert tolerances_in_words(task.goal_space) == "within 0.0144, 0.048, 0.72 (2 of them anywhere)"
    assert {group.metric for group in task.goal_space.groups} == {"euclidean"}

    stock = EnvSettings(id="parking-v0", goal=None).make()
    ours, theirs = ((calls.reset(each, 0), calls.step(each, np.ones(2)))[1] for each in (env, stock))
    assert calls.same(ours.observation, theirs.observation) and theirs.reward == ours.reward


def test_text_is_left_out_with_a_note():
    env = EnvSettings(id="MiniGrid-Empty-5x5-v0").make()
    task = check(env, brief=True).task
    assert task.observation_size == 1 + 7 * 7 * 3
    assert "['mission'], which is text" in task.notes[0]

    raw = calls.reset(env, 0)
    sent = {"mission": raw["mission"], "direction": int(raw["direction"]), "image": raw["image"].tolist()}
    assert np.array_equal(task.flatten([read_observation(sent, task, list)]), task.flatten([raw]))
    assert [env.step(action)[4]["success"] for action in (2, 2, 1, 2, 2)] == [False] * 4 + [True]


def test_an_observation_of_text_alone_is_refused():
    env = Rover()
    env.observation_space = spaces.Text(5)
    with pytest.raises(UserError, match="only text"):
        describe(env)
