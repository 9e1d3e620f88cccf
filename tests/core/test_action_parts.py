"""Actions that are MultiDiscrete, MultiBinary, a Tuple or a Dict."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from robot_features import Geared, config
from tiny_runs import finish

from hrl_rollout import Trainer
from hrl_rollout.api.calls import collect
from hrl_rollout.auto.survey import survey
from hrl_rollout.core.actions import ActionSpace
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import flat
from hrl_rollout.envs.contract.action_spaces import read_action_space
from hrl_rollout.envs.contract.adapter import describe_spaces
from hrl_rollout.runs.conditions import require_fit, scaled

MIXED = spaces.Dict(turn=spaces.Box(0, 4, (1,)), gear=spaces.Tuple([spaces.Discrete(3, start=-1), spaces.Discrete(2)]))
SPACES = [
    spaces.MultiDiscrete([[1, 2], [3, 7]], np.uint8, start=[[5, 0], [1, 9]]),
    spaces.MultiBinary([2, 3]),
    spaces.Tuple([spaces.Discrete(4)]),
    spaces.Dict({"0": spaces.Box(-3, 3, (2, 2), np.int32), "b": MIXED}),
    Geared().action_space,
]


def test_the_highest_score_wins_and_of_two_choices_the_sign():
    actions = read_action_space(MIXED).for_simulators(np.float32([[0, -1, 0.2, 0.1, 5], [-0.5, -0.9, -0.6, -0.1, 1]]))
    assert actions == [{"gear": (1, 1), "turn": [4]}, {"gear": (-1, 0), "turn": [1]}]


@pytest.mark.parametrize("space", SPACES)
def test_every_action_can_be_given_and_read_back(space):
    actions = ActionSpace.model_validate_json(read_action_space(space).model_dump_json())
    space.seed(0)
    for wanted in (space.sample() for _ in range(20)):
        given = actions.for_simulators(actions.from_entries(flat(wanted)[None]))[0]
        assert given in space and flat(given).tolist() == flat(wanted).tolist()


def test_size_is_the_sum_of_the_choices_and_random_actions_are_uniform():
    actions, rng = read_action_space(spaces.MultiDiscrete([4] * 30 + [2] * 30)), np.random.default_rng(0)
    assert actions.size == 150
    drawn = np.array(actions.for_simulators(np.array([actions.sample(rng) for _ in range(200)])))
    np.testing.assert_allclose(np.bincount(drawn[:, :30].ravel()) / 6000, 0.25, atol=0.02)
    np.testing.assert_allclose(drawn[:, 30:].mean(), 0.5, atol=0.02)


@pytest.mark.parametrize(
    ("space", "cause"),
    [
        (spaces.Dict(arm=spaces.Tuple([spaces.Box(0, np.inf, (1,))])), r"action\.arm\.0 is Box"),
        (spaces.Tuple([spaces.Discrete(2), spaces.Text(3)]), r"action\.1 is Text"),
        (spaces.Dict({1: spaces.Discrete(2)}), "text for keys"),
        (spaces.Tuple([]), "action is Tuple"),
        (spaces.MultiDiscrete([10**9, 2]), "1,000,000,002 choices"),
    ],
)
def test_what_no_policy_can_give_is_refused_by_name(space, cause):
    with pytest.raises(UserError, match=cause):
        read_action_space(space)


def test_only_amounts_are_scaled():
    halved = scaled(read_action_space(MIXED), 0.5)
    assert (halved.low, halved.high) == ((-1, -1, -1, -1, 1), (1, 1, 1, 1, 3))
    with pytest.raises(UserError, match="these are discrete"):
        scaled(read_action_space(SPACES[1]), 0.5)


def test_an_environment_with_other_parts_does_not_fit():
    trained, found = (describe_spaces(MIXED["turn"], spaces.MultiDiscrete(each)) for each in ([3, 4], [4, 3]))
    with pytest.raises(UserError, match=r"\[0, 0\] to \[2, 3\], and the environment has \[0, 0\] to \[3, 2\]"):
        require_fit(trained, found, 1)


def test_a_clutch_is_not_taken_for_a_wall():
    class Slow(Geared):
        def goal_met(self, achieved_goal, desired_goal):
            return np.linalg.norm(achieved_goal - desired_goal, axis=-1) < 0.1

        def _within_bounds(self, goal):
            return (goal + 2 * self._position) / 3

    found = survey(gymnasium.wrappers.TimeLimit(Slow(), 30))
    assert (found.blocked, found.passive_dims) == (0, ())


def test_a_minari_dataset_keeps_the_parts_and_a_file_with_no_such_choice_is_refused(tmp_path):
    import minari

    finish(Trainer(config("action parts", "flat", total_steps=80), run := tmp_path / "run"))
    for name in ("data-v0", "data.npz"):
        collect(run, tmp_path / name, episodes=3, noise=1.0)
    stored, arrays = minari.MinariDataset(tmp_path / "data-v0/data")[0].actions, dict(np.load(tmp_path / "data.npz"))
    clutch = stored["switches"][0]
    assert arrays["actions"][: len(clutch), 2].tolist() == clutch.tolist() and set(clutch) == {4, 5}
    Trainer(config("action parts", "flat", dataset={"path": str(tmp_path / "data-v0")})).close()
    arrays["actions"][1, 2] = 4.5
    np.savez(tmp_path / "odd.npz", **arrays)
    with pytest.raises(UserError, match=r"4\.5 in row 1, entry 2.*whole numbers from 4 to 5"):
        Trainer(config("action parts", "flat", dataset={"path": str(tmp_path / "odd.npz")}))
