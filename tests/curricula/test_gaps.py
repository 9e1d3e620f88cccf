"""Goals that gain the gap from an effector to an object, and the masks that are drawn over it."""

import gymnasium
import magnet  # noqa: F401
import numpy as np
import pytest

from hrl_rollout import Decision, Learner, Policy, Trainer, evaluate, load, load_config
from hrl_rollout.core.errors import UserError


class Obedient(Policy):
    """Closes the gap that it is asked to, or else carries the puck whose goal differs from where it lies."""

    def act(self, situation):
        offsets = (situation.goal - situation.achieved).reshape(len(situation.goal), 2, -1, 2)
        pucks, gaps = offsets.swapaxes(0, 1)
        near = np.linalg.norm(situation.achieved.reshape(offsets.shape)[:, 1], axis=2, keepdims=True) < 0.1
        carrying = (np.linalg.norm(pucks, axis=2, keepdims=True) > 0.1) & near
        reaching = gaps.any((1, 2))[:, None]
        way = np.where(reaching, -gaps.sum(1), (pucks * carrying).sum(1))
        return Decision(np.column_stack([(10 * way).clip(-1, 1), np.where(reaching, -1, 1)]))


class Idle(Learner):
    def update(self, transitions, rng):
        return {}


def config(*levels, pucks=1, **settings):
    gaps = [[2 * puck, 2 * puck + 1] for puck in range(pucks)]
    *parents, actor = levels or [{}]
    actor = {"policy": f"{__name__}:Obedient", "goal": {"gaps": gaps}} | actor
    env = {"id": "Magnet-v0" if pucks == 1 else "TwoMagnets-v0", "effector": [0, 1]}
    return load_config({"env": env, "levels": [*parents, actor], "total_steps": 400} | settings)


def test_a_gap_is_the_object_less_the_effector_and_the_task_hides_it():
    with Trainer(config()) as trainer:
        space, (batch,) = trainer.worker.policy.goal_space, trainer.worker.generate_rollouts()
    assert space.project(np.array([1.0, 2, 5, 7, 5, 7])).tolist() == [5, 7, 4, 5]
    assert (batch["mask"] == [True, True, False, False]).all()
    assert not batch["goal"][:, 2:].any()
    assert (batch["actions"][:, 2] == 1).all()  # it was never asked to reach


def test_relay_switches_to_the_task_at_the_object_and_only_in_training():
    with Trainer(config(curriculum={"name": "relay", "options": {"start": 1, "back": 0}})) as trainer:
        (batch,), (tested,) = trainer.worker.generate_rollouts(8), trainer.evaluator.worker.generate_rollouts(8)
    reaching, gap = batch["mask"][:, 2], np.linalg.norm(batch["obs"][:, :2] - batch["obs"][:, 2:4], axis=1)
    assert (reaching == (gap > 0.1)).all() and reaching.any()
    assert (batch["mask"][:, 0] == ~reaching).all()
    assert all(summary.success for summary in batch.summaries)
    assert not tested["mask"][:, 2:].any()


def test_a_gap_may_have_a_tolerance_of_its_own():
    with Trainer(config({"goal": {"gaps": [[0, 1]], "gap_tolerance": 0.03}})) as trainer:
        puck, gap = trainer.worker.policy.goal_space.groups
    assert (puck.tolerance, gap.tolerance) == (pytest.approx(0.1, rel=0.05), 0.03)


def test_relay_goes_back_to_a_lost_object_by_chance():
    settings = config(
        {"policy": "random"}, curriculum={"name": "relay", "options": {"start": 0, "back": 0.25}}, rollout_batch_size=50
    )
    with Trainer(settings) as trainer:
        (batch,) = trainer.worker.generate_rollouts(100)
    far = np.linalg.norm(batch["obs"][:, :2] - batch["obs"][:, 2:4], axis=1) > 0.3
    could = np.flatnonzero(~batch["mask"][:-1, 2] & (batch["t"][1:] > 0)) + 1
    assert batch["mask"][could[far[could]], 2].mean() == pytest.approx(0.25, abs=0.08)
    assert not batch["mask"][could[~far[could]], 2].any()


def test_rows_are_paid_for_the_mask_that_they_are_replayed_under():
    replay = {"full_goal_share": 0.5, "other_mask_share": 0.5, "relabel": {"real": 1}}
    with Trainer(config({"learner": f"{__name__}:Idle", "replay": replay}, curriculum={"name": "relay"})) as trainer:
        trainer.train()
        rows = trainer.loop.levels[0].replay.sample(1, 2000, np.random.default_rng(0))
    achieved, goal = trainer.worker.policy.goal_space.project(rows.next_state[0]), rows.next_goal[0]
    puck_off, gap_off = (np.linalg.norm((goal - achieved)[:, part], axis=1) for part in (slice(2), slice(2, 4)))
    assert ((puck_off == 0) | (gap_off == 0)).all() and 0 < (gap_off > 0).mean() < 0.5
    assert (rows.reward[0] == -1.0 * (np.maximum(puck_off, gap_off) > 0.1)).all()
    assert (rows.met[0] == (rows.reward[0] == 0)).all()


def test_a_sampler_draws_over_a_gap_as_one_unit_and_its_full_goal_is_the_tasks():
    drawn = {}
    for full in (0, 100):
        with Trainer(config(curriculum_sampling=f"stochastic3_50_{full}_0_20")) as trainer:
            drawn[full] = set(map(tuple, trainer.worker.generate_rollouts(40)[0]["mask"].astype(int).tolist()))
    assert drawn[100] == {(1, 1, 0, 0)}
    assert len(drawn[0]) == 7 and all(mask[2] == mask[3] for mask in drawn[0])


def test_parts_has_one_child_place_each_object_while_the_earlier_ones_hold(tmp_path):
    with Trainer(config({"policy": "parts"}, {"horizon": 10}, pucks=2), tmp_path) as trainer:
        assert trainer.train()["metrics"]["test/success_rate"] >= 0.8  # a carried puck may pick up the other
        _, below = trainer.evaluator.worker.generate_rollouts(1)
    stages = list(dict.fromkeys(map(tuple, below["mask"][:, ::2].astype(int).tolist())))
    assert stages == [(0, 0, 1, 0), (1, 0, 0, 0), (1, 0, 0, 1), (1, 1, 0, 0), (1, 1, 0, 1)]  # pucks, then gaps

    agent, env = load(tmp_path), gymnasium.make("TwoMagnets-v0")
    observation, _ = env.reset(seed=1)
    for _ in range(100):
        observation, *_, info = env.step(agent.act(observation))
    assert info["is_success"] and [len(goal) for goal in agent.goals] == [4, 4]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"env": {"id": "Magnet-v0"}}, "env.effector must name 2"),
        ({"levels": [{"policy": "random"}], "curriculum": {"name": "relay"}}, "relay needs the gap"),
    ],
)
def test_what_is_missing_is_named(settings, cause):
    with pytest.raises(UserError, match=cause):
        Trainer(config(**settings))


def test_auto_finds_the_effector_and_chooses_masks_in_place_of_bonuses():
    one, two = load_config("Magnet-v0"), load_config("TwoMagnets-v0")
    assert (one.env.effector, one.curriculum.name, one.levels[0].goal.gaps) == ((0, 1), "relay", ((0, 1),))
    assert (two.levels[0].policy, two.levels[1].goal.gaps) == ("parts", ((0, 1), (2, 3)))
    assert one.levels[0].replay.motion_bonus == two.levels[1].replay.motion_bonus == 0


def test_with_the_relay_a_hand_learns_to_fetch_a_puck(tmp_path):
    with Trainer(load_config("Magnet-v0", ["stop_at_success=0.7", "total_steps=40000"]), tmp_path) as trainer:
        while not trainer.done:
            trainer.train()
    assert evaluate(tmp_path, by="distance")["success_rate"] >= 0.6
