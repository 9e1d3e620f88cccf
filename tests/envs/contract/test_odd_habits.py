"""Further entries, infos and success keys in the less usual forms that users give them."""

import sys

import habits
import numpy as np
import pytest

from hrl_rollout import RandomPolicy, RolloutWorker, Trainer, load_config
from hrl_rollout.core.errors import RunError, UserError
from hrl_rollout.core.task import reported_success
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.contract.checker.checkup import check
from hrl_rollout.envs.families.making import make_env
from hrl_rollout.envs.pools.instances import share_a_world


def cart(further=None, info=None, reward=None):
    """The sound cart, with a further entry of two numbers, other info, or another reward."""
    env = make_env("CartSound-v0")
    own = env.unwrapped
    if further:
        own.observation_space["more"] = habits.plane()
        own.seen = lambda: habits.Sound.seen(own) | {"more": further(own)}
    if info:
        own.info = lambda action: info(own)
    if reward:
        own.compute_reward = reward
    return env


def gap(achieved, desired):
    return np.linalg.norm(achieved - desired, axis=-1)


def sparse(achieved, desired):
    return (gap(achieved, desired) < habits.NEAR) - 1.0


@pytest.mark.parametrize(
    ("further", "seen"),
    [
        (lambda own: own.cart - own.mark, False),
        (lambda own: 100 * own.mark + 3, False),
        (lambda own: np.array([gap(own.cart, own.mark), 0], np.float32), False),
        (lambda own: own.cart.copy(), True),  # as the previous position is, at a reset
        (lambda own: np.array([own.mark[0], own.np_random.random()]), True),
    ],
)
def test_an_entry_that_would_point_at_the_old_goal_under_hindsight_is_left_out(further, seen):
    checkup = check(cart(further), brief=True)
    assert (checkup.task.extra_keys, checkup.problems) == (("more",) * seen, [])


@pytest.mark.parametrize(("value", "cause"), [([1, np.inf], "holds NaN or infinity"), ([1, 2, 3], "has another size")])
def test_a_faulty_further_entry_is_left_out_and_told_of(value, cause):
    checkup = check(cart(lambda own: np.array(value)), brief=True)
    (problem,) = checkup.problems
    assert checkup.task.extra_keys == ()
    assert problem.startswith(f"'more' {cause}")


@pytest.mark.parametrize("value", [[False], (True, False), {"red": True, "blue": 0}, np.nan, [], None, np.zeros(1)])
def test_what_only_looks_true_is_no_success(value):
    assert reported_success({"success": value}) is False


@pytest.mark.parametrize("value", [[True], {"red": True, "blue": np.ones(2)}, 1.0, np.array(True)])
def test_success_may_come_in_parts(value):
    assert reported_success({"is_success": value}) is True


def test_a_shaped_reward_that_pays_a_prize_at_the_goal_tells_of_success():
    env = cart(info=lambda own: {}, reward=lambda a, d, info: np.where(sparse(a, d), -gap(a, d), 10.0))
    checkup = check(env, brief=True)
    assert checkup.problems == []
    assert any(any(trial.successes) for trial in checkup.trials)


def test_success_may_be_told_only_when_time_is_up():
    def info(own):
        return {"is_success": own.steps % 25 == 1 and gap(own.cart, own.mark) < 0.9}  # measuring took one step

    checkup = check(cart(info=info, reward=lambda a, d, info: (gap(a, d) < 0.9) - 1.0), brief=True)
    assert (checkup.problems, checkup.task.success) == ([], "final_step")


def test_a_cost_that_replay_would_miss_is_told_of():
    env = cart(
        info=lambda own: {"bump": True} if own.cart[0] == 1 else {},
        reward=lambda a, d, info: sparse(a, d) - ("bump" in info),
    )
    (problem,) = check(env, brief=True).problems
    assert "with what replay keeps of its info" in problem


def test_entries_of_info_that_the_reward_does_not_read_may_change_their_size():
    def info(own):
        return {"toll": 2.0, "contacts": [7] * (own.steps % 3), "pairs": [[1], [2, 3]]}

    env = cart(info=info, reward=lambda a, d, info: sparse(a, d) - info["toll"])
    batch = RolloutWorker(lambda: env, RandomPolicy()).generate_rollouts(1)[0]
    assert batch["info"][:3].tolist() == [[2, 7], [2, 0], [2, 0]]


def test_compute_reward_may_write_into_its_arguments():
    _, reward = describe(cart(reward=lambda a, d, info: sparse(np.subtract(a, d, out=a), 0)))
    achieved = np.ones((2, 2))
    assert reward(achieved, np.array([[1.0, 1], [0, 0]])).tolist() == [0, -1]
    assert (achieved == 1).all()


def test_compute_reward_that_exits_under_replay_fails_the_run():
    _, reward = describe(cart(reward=lambda a, d, info: sys.exit(0) if len(a) == 7 else sparse(a, d)))
    with pytest.raises(RunError, match=r"sys\.exit\(0\)"):
        reward(np.zeros((7, 2)), np.zeros((7, 2)))


def test_an_info_that_is_no_dict_is_refused():
    with pytest.raises(UserError, match="a dict as its info"):
        describe(cart(info=lambda own: None))


def test_a_worker_refuses_instances_that_share_a_world():
    RolloutWorker(lambda: make_env("CartSound-v0"), RandomPolicy(), rollout_batch_size=2)
    with pytest.raises(UserError, match="share one world"):
        RolloutWorker(lambda: make_env("CartOneBody-v0"), RandomPolicy(), rollout_batch_size=2)


class KeepsTime(habits.Sound):
    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return super().reset(seed=seed)

    def step(self, action):
        return *super().step(action)[:3], self.steps == 1100, {}


def test_a_small_budget_leaves_an_episode_that_ends_by_itself_whole(caplog):
    settings = {"env": {"factory": f"{__name__}:KeepsTime"}, "levels": [{"policy": "random"}], "total_steps": 10}
    with Trainer(load_config(settings | {"rollout_batch_size": 1, "evaluation": {"episodes": 0}})) as trainer:
        trainer.train()
    assert (trainer.loop.env_steps, caplog.messages) == (1100, [])


def test_taking_two_goals_in_turn_is_not_sharing_a_world():
    class InTurn(habits.Sound):
        side = 1

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.side = -self.side
            self.mark = self.side * np.full(2, 0.5)
            return self.seen(), {}

    assert not share_a_world(InTurn(), InTurn())
