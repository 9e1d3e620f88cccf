"""OGBench's environments, by their own ids."""

from unittest.mock import Mock

import numpy as np
import pytest
from tiny_runs import finish, progress, tiny

from hrl_rollout import Trainer
from hrl_rollout.cli.evaluate import evaluate
from hrl_rollout.config.env_settings import EnvSettings
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.contract.checker.checkup import check
from hrl_rollout.envs.families.ogbench import Repeatable, environment_of
from hrl_rollout.envs.pools.turns import InTurn


def make(name, **settings):
    return EnvSettings(id=f"ogbench:{name}", **settings).make()


@pytest.mark.parametrize(
    ("name", "tolerances"),
    [("pointmaze-giant-v0", [1]), ("antsoccer-arena-v0", [0.5]), ("cube-double-play-v0", [0.4, 0.4])],
)
def test_goals_are_those_of_the_environments_own_test(name, tolerances, capfd, recwarn):
    env = make(name)
    task, reward = describe(env)
    assert [group.tolerance for group in task.goal_space.groups] == tolerances
    assert (task.success, task.fixed_tasks, reward.sparse, reward.batched) == ("arrival", 5, True, True)

    inner, still = env.unwrapped, np.zeros(task.actions.size)
    for share, expected in ((0.8, True), (1.2, False)):
        goal = env.reset(seed=0)[0]["desired_goal"]
        if "cube" in name:
            for cube, target in enumerate(inner.data.mocap_pos[inner._cube_target_mocap_ids]):
                inner.data.joint(f"object_joint_{cube}").qpos[:3] = target + np.array([0.04 * share, 0, 0])
        elif "soccer" in name:
            inner.set_agent_ball_xy(inner.get_xy(), goal + np.array([0.5 * share, 0]))
        else:
            inner.set_xy(goal + np.array([share * np.sign(inner.ij_to_xy(inner.xy_to_ij(goal))[0] - goal[0]), 0]))
        raw, paid, terminated, _, info = env.step(still)
        assert info["success"] == terminated == paid == expected
        assert env.compute_reward(raw["achieved_goal"], raw["desired_goal"], info) == expected

    first = calls.reset(env, 3), calls.step(env, still + 0.5).observation
    assert calls.same(first, (calls.reset(env, 3), calls.step(env, still + 0.5).observation))
    assert not capfd.readouterr().err and not recwarn.list


def test_a_maze_passes_the_checks():
    assert not check(make("pointmaze-medium-navigate-v0"), brief=True).problems


def test_teleporters_follow_the_seed_alone():
    env, other = make("pointmaze-teleport-v0"), make("pointmaze-teleport-v0")

    def exits(seed):
        env.reset(seed=seed)
        for _ in range(8):
            other.reset()
            env.unwrapped.set_xy(env.unwrapped._teleport_info["teleport_in_xys"][0])
            env.step(np.zeros(2))  # this observation still shows the entrance
            yield tuple(env.step(np.zeros(2))[0]["achieved_goal"])

    np.random.seed(0)
    assert list(exits(1)) == list(exits(1)) != list(exits(2))
    assert np.random.uniform() == np.random.RandomState(0).uniform()


def test_the_seed_chooses_the_task_unless_options_do():
    env = make("pointmaze-medium-v0")
    assert [env.reset(seed=seed) and env.unwrapped.cur_task_id for seed in range(3, 9)] == [4, 5, 1, 2, 3, 4]
    env.reset(seed=0, options={"task_id": 3})
    assert env.unwrapped.cur_task_id == 3


def test_a_single_task_has_no_goals():
    task, _ = describe(make("pointmaze-medium-navigate-singletask-task2-v0"))
    assert (task.goal_space.size, task.fixed_tasks) == (0, 0)


def test_a_datasets_name_stands_for_its_environment():
    assert environment_of("antmaze-large-stitch-oraclerep-v0") == ("antmaze-large-v0", {"use_oracle_rep": True})
    assert environment_of("cube-single-v0") == ("cube-single-v0", {})


def test_tests_take_the_tasks_in_turn_and_score_each(tmp_path, monkeypatch, capsys):
    def step(self, action):
        raw, reward, terminated, truncated, info = self.env.step(action)
        return raw, reward, terminated, truncated, info | {"success": self.unwrapped.cur_task_id in (2, 5)}

    monkeypatch.setattr(Repeatable, "step", step)
    env = {"id": "pointmaze-medium-v0", "kwargs": {"max_episode_steps": 6}, "checks": "warn"}
    config = tiny("hierarchy", {"env": env, "total_steps": 80, "evaluation.episodes": 5})
    finish(Trainer(config, tmp_path / "run"))
    (row,) = progress(tmp_path / "run")
    assert [float(row[f"test/task/{task}"]) for task in range(1, 6)] == [0, 1, 0, 0, 1]
    evaluate(tmp_path / "run", episodes=15)
    printed = capsys.readouterr().out
    assert "Success 40%" in printed and "task 1: 0% of" in printed and "task 2: 100% of" in printed


def test_ranks_share_the_turns():
    tasks = []
    for before, own, after in ((0, 4, 6), (4, 3, 3), (7, 3, 0)):
        turns = InTurn(inner := Mock(), 5)
        with turns.among(before, after):
            turns.reset(np.arange(own), [1234] * own)
        tasks += [seed % 5 for seed in inner.reset.call_args.args[1]]
    assert tasks == [0, 1, 2, 3, 4] * 2
