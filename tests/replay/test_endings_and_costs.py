"""What the user pays for is what is learned: failures, costs and time, at every level."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from toys import Scripted

from hrl_rollout import Decision, Learner, Policy, RewardTerm, RolloutWorker, Trainer, load, load_config
from hrl_rollout.config.models import LevelSettings
from hrl_rollout.core.errors import UserError
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.pools.pool import EnvPool
from hrl_rollout.training.level_trainer import LevelTrainer
from hrl_rollout.training.standings import Standings


class Road(gymnasium.Env):
    """From 0 to a goal at 4. Below 0 is a cliff, and a step that ends at 1 costs `price`."""

    def __init__(self, pay="sparse", price=0.0, goal=4.0, picture=False):
        line = spaces.Box(-8, 8, (1,), np.float64)
        self.observation_space = spaces.Dict(observation=line, achieved_goal=line, desired_goal=line)
        self.action_space = spaces.Box(-1, 1, (1,), np.float32)
        self.pay, self.price, self.goal, self.picture = pay, price, np.array([goal]), picture

    def compute_reward(self, achieved, desired, info):
        gap = np.abs(achieved - desired)[..., 0]
        reward = {"sparse": -1.0 * (gap > 0.4), "negative": -gap, "positive": 5 - gap}[self.pay]
        return reward - self.price * info["hazard"] if self.price else reward

    def _is_success(self, achieved, desired):
        return abs(achieved - desired)[0] <= 0.4

    def reset(self, *, seed=None, options=None):
        self.at = np.zeros(1)
        return self.observe(), {}

    def step(self, action):
        self.at = self.at + action
        info = {"is_success": self._is_success(self.at, self.goal), "hazard": float(self.at[0] == 1)}
        info |= {"frame": np.zeros((240, 320, 3), np.uint8)} if self.picture else {}
        reward = float(self.compute_reward(self.at, self.goal, info))
        return self.observe(), reward, bool(info["is_success"] or self.at[0] < 0), False, info

    def observe(self):
        return {"observation": self.at.copy(), "achieved_goal": self.at.copy(), "desired_goal": self.goal.copy()}


class Meadow(gymnasium.Env):
    """Open ground, with a bog between the start and the goal."""

    def __init__(self, price):
        plane = spaces.Box(-1, 1, (2,), np.float64)
        self.observation_space = spaces.Dict(observation=plane, achieved_goal=plane, desired_goal=plane)
        self.action_space, self.price = spaces.Box(-1, 1, (2,), np.float32), price

    def compute_reward(self, achieved, desired, info):
        return -1.0 * (np.linalg.norm(achieved - desired, axis=-1) > 0.1) - self.price * info["bog"]

    def reset(self, *, seed=None, options=None):
        self.at, self.goal = np.array([-0.7, 0]), np.array([0.7, 0])
        return self.observe(), {}

    def step(self, action):
        self.at = (self.at + 0.05 * action).clip(-1, 1)
        info = {"success": np.linalg.norm(self.at - self.goal) <= 0.1, "bog": float((abs(self.at) < 0.2).all())}
        return self.observe(), float(self.compute_reward(self.at, self.goal, info)), False, False, info

    observe = Road.observe


class Steering(Policy):
    def act(self, situation):
        way = situation.goal - situation.achieved
        return Decision(way / np.maximum(np.abs(way).max(1, keepdims=True), 1e-9))


class Hesitant(Policy):
    def act(self, situation):
        return Decision(np.array([[float(episode.episode_id % 2)] for episode in situation.episodes]))


class Idle(Learner):
    def update(self, transitions, rng):
        return {}


gymnasium.register("Road-v0", Road, max_episode_steps=8)
gymnasium.register("Meadow-v0", Meadow, max_episode_steps=120)


def learned(top, repeat=1, replay=None, **road):
    """Per level, its value range and each move's (reward, discount) under the goal that was pursued."""
    task, reward = describe(env := gymnasium.make("Road-v0", **road))
    pool = EnvPool([env], (task.model_copy(update={"action_repeat": repeat, "success": "arrival"}), reward))
    level = LevelSettings(learner={"gamma": 0.9}, replay={"relabel": {"real": 1}, "capacity": 99} | (replay or {}))
    batches, levels = RolloutWorker(pool, top).generate_rollouts(), []
    for h_level, (policy, batch) in enumerate(zip(top.levels(), batches, strict=True)):
        replay = LevelTrainer("", h_level, level, policy, reward).replay
        replay.add(batch)
        rows = replay.sample(1, 200, np.random.default_rng(0))
        table = np.column_stack([rows.state[0, :, 0], rows.next_state[0, :, 0], rows.reward[0], rows.discount[0]])
        moves = {(start, end): (reward, discount) for start, end, reward, discount in table.astype(float).round(3)}
        levels.append((moves, replay.rules.value_range))
    return levels


def test_under_a_negative_dense_reward_a_crash_lasts_like_the_worst_step():
    ((moves, _),) = learned(Scripted([0.5, -1]), pay="negative")
    assert moves == {(0, 0.5): (-3.5, 0.9), (0.5, -0.5): (-4.5 - 9 * 4, 0)}


def test_under_a_positive_dense_reward_arriving_beats_hovering_beside_the_goal():
    ((moves, _),) = learned(Scripted([1, 1, 1, 1]), pay="positive")
    assert moves[2, 3] == (4, 0.9)
    assert moves[3, 4] == (pytest.approx(5 + 9 * 4.6, abs=0.5), 0)


def test_a_large_cost_is_not_clipped_and_a_crash_is_no_way_around_it():
    ((moves, value_range),) = learned(Scripted([1, -1, -1]), price=100)
    assert moves == {(0, 1): (-101, 0.9), (1, 0): (-1, 0.9), (0, -1): (-1010, 0)}
    assert value_range[0] == -np.inf


def test_a_cost_counts_at_every_level_wherever_in_the_attempt_it_fell():
    (top, _), (child, _) = learned(Scripted([2, 4], Scripted([1, 1, 1, 1], horizon=2)), price=100)
    assert child == {(0, 1): (-101, 0.9), (1, 2): (0, 0), (2, 3): (-1, 0.9), (3, 4): (0, 0)}
    assert top == {(0, 2): (-1 - 100 / 2, 0.9), (2, 4): (0, 0)}  # its own −1 stands for two steps


def test_a_cost_counts_in_the_middle_of_a_repeated_action():
    ((moves, _),) = learned(Scripted([1, 1]), repeat=2, price=100)
    assert moves == {(0, 2): (-1 - 100 / 2, 0.9), (2, 4): (0, 0)}


def test_count_steps_scales_a_shaped_reward_like_any_other():
    shaped = {"count_steps": True, "progress_bonus": 0.4}  # a step back is 2.5 tolerances, and so costs 1 more
    (top, _), _ = learned(Scripted([1, 0, 4], Scripted([1, -1, 1, 1, 1, 1], horizon=10)), replay=shaped)
    share = 0.1 + 0.9 * 1 / 10
    assert top[1, 0] == pytest.approx((-2 * share, 0.9**share), abs=2e-3)


class Toll(RewardTerm):
    class Options(RewardTerm.Options):
        price: float = 1.0

    def reward(self, rows):
        return rows.reward - self.options.price * (rows.action[:, 0] > 0)


def test_a_users_term_is_not_clipped_and_a_crash_is_no_way_around_it():
    terms = [{"name": f"{__name__}:Toll", "options": {"price": 30}}]
    ((moves, value_range),) = learned(Scripted([1, -1, -1]), replay={"terms": terms})
    assert moves == {(0, 1): (-31, 0.9), (1, 0): (-1, 0.9), (0, -1): (-310, 0)}
    assert value_range == (-np.inf, np.inf)


def test_a_picture_in_info_stays_out_of_replay():
    _, reward = describe(env := gymnasium.make("Road-v0", price=1, picture=True))
    env.reset()
    assert reward.encode(env.step(np.ones(1))[4]).tolist() == [1, 0]  # the hazard, and is_success


def test_without_goals_a_crash_is_no_way_out_if_the_task_tells_of_success():
    class Plain(gymnasium.ObservationWrapper):
        observation_space = spaces.Box(-8, 8, (1,), np.float64)

        def observation(self, observation):
            return observation["observation"]

    task, _ = describe(env := Plain(gymnasium.make("Road-v0", pay="negative")))
    level = LevelSettings(learner={"gamma": 0.9}, replay={"relabel": {"real": 1}, "capacity": 9})
    for key, crash in ((None, -4.5), ("is_success", -4.5 - 9 * 3.5)):
        pool = EnvPool([env], (task.model_copy(update={"success_key": key}), None))
        (batch,) = RolloutWorker(pool, policy := Scripted([0.5, -1])).generate_rollouts()
        (replay := LevelTrainer("", 0, level, policy, None).replay).add(batch)
        assert np.unique(replay.sample(1, 50, np.random.default_rng(0)).reward) == pytest.approx([crash, -3.5])


@pytest.mark.parametrize(("price", "goes_round"), [(0, False), (100, True)])
def test_landmarks_route_by_the_price(price, goes_round):
    levels = [{"policy": "landmarks", "options": {"lookahead": 1}}, {"policy": f"{__name__}:Steering", "horizon": 6}]
    settings = {"env": {"id": "Meadow-v0", "kwargs": {"price": price}}, "levels": levels, "total_steps": 8000}
    with Trainer(load_config(settings | {"steps_per_iteration": 8000, "evaluation": {"episodes": 1}})) as trainer:
        assert trainer.train()["metrics"]["test/success_rate"] == 1
        *_, steps = trainer.evaluator.worker.generate_rollouts(1)
    assert (abs(steps["new_obs"][:, :2]) < 0.15).all(1).any() != goes_round


def test_a_level_that_ignores_costs_is_refused():
    levels = [{"learner": "gcbc"}]
    with pytest.raises(UserError, match="level 0's GcbcLearner would act the same at any price"):
        Trainer(load_config({"env": {"id": "Road-v0", "kwargs": {"price": 1}}, "levels": levels}))


def test_a_run_does_not_stop_at_success_while_a_cheaper_way_may_turn_up():
    standings = Standings(has_goals=True)

    def enter(success, cost):
        return standings.enter({"test/success_rate": success, "test/cost_per_step": cost}, success == 1)

    assert enter(1, 9) == (True, False)
    assert enter(0.95, 3) == (True, False)
    assert [enter(1, 4) for _ in range(10)] == [(False, False)] * 9 + [(False, True)]
    assert enter(1, 0) == (True, True)


def test_training_finds_out_that_a_task_ends_at_a_goal_that_the_checks_never_met(tmp_path):
    level = {"policy": f"{__name__}:Hesitant", "learner": f"{__name__}:Idle", "replay": {"relabel": {"future": 1}}}
    env = {"id": "Road-v0", "kwargs": {"goal": 7.0}}
    with Trainer(load_config({"env": env, "levels": [level], "total_steps": 200}), tmp_path) as trainer:
        assert trainer.worker.policy.task.success == "final_step"
        trainer.train()
        rows = trainer.loop.levels[0].replay.sample(1, 100, np.random.default_rng(0))
    assert rows.met.any() and ((rows.discount == 0) == rows.met).all()
    assert load(tmp_path).policy.task.success == "arrival"


def test_the_usual_two_halves_of_sampling_replay_rows_under_other_masks():
    level = LevelSettings(learner={}, replay={"full_goal_share": 1, "relabel": {"real": 1}, "capacity": 9})
    worker = RolloutWorker(lambda: gymnasium.make("Road-v0"), policy := Scripted([1, 1, 1, 1]))
    (batch,) = worker.generate_rollouts()
    batch["mask"][:] = False
    (replay := LevelTrainer("", 0, level, policy, worker.env.reward).replay).add(batch)
    rng = np.random.default_rng(0)
    assert (Learner.sample_replay(None, replay.view, 1, 9, rng).goal == 4).all()
    assert (replay.view.transitions(*replay.view.draw(1, 9, rng)).goal == 4).all()


def test_a_full_graph_says_so(caplog):
    levels = [{"policy": "landmarks", "options": {"max_landmarks": 3}}, {"policy": "random", "horizon": 6}]
    settings = {"env": {"id": "Meadow-v0", "kwargs": {"price": 0}}, "levels": levels, "total_steps": 400}
    with Trainer(load_config(settings | {"evaluation": {"episodes": 0}})) as trainer:
        trainer.train()
    assert "all of its 3 landmarks" in caplog.text
