"""Curricula in whole runs."""

import threading
from concurrent.futures import ThreadPoolExecutor

import magnet  # noqa: F401
import numpy as np
import pytest
from tiny_runs import finish, progress, tiny

from hrl_rollout import Trainer, load_config
from hrl_rollout.analysis.reports.canvas import Canvas
from hrl_rollout.analysis.reports.groups import group_runs
from hrl_rollout.analysis.reports.plots import Plotter
from hrl_rollout.analysis.runs import find_runs
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.runtime.packing import pack, unpack
from hrl_rollout.runs import upgrade

MASKS = {"curriculum_sampling": "stochastic3_30_10_2_20", "curriculum.probe_every": 2}
CASES = [("flat", name) for name in ("mega", "omega", "skew-fit", "intermediate", "vds", "hgg")]


def probes(trainer):
    return [experience.probe for number in range(4) for experience in trainer.loop.source.collect(number)]


@pytest.mark.parametrize(("agent", "name"), [*CASES, ("hierarchy", "omega")])  # the hierarchy has masks too
def test_a_run_chooses_goals_and_resumes_exactly(agent, name, tmp_path):
    config = tiny(agent, {"curriculum.name": name})
    finish(Trainer(config, tmp_path / "whole"))
    with Trainer(config, tmp_path / "resumed") as trainer:
        trainer.train()
        trainer.train()
    finish(Trainer.resume(tmp_path / "resumed"))
    assert (rows := progress(tmp_path / "resumed")) == progress(tmp_path / "whole")
    assert float(rows[0]["train/goal_distance"]) > 0
    assert ("train/unit_drawn/0" in rows[0]) == (agent == "hierarchy")
    assert trainer.evaluator.worker.curriculum is None


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({}, [False] * 4), (MASKS, [True, False] * 2), (MASKS | {"curriculum.rates_from": "training"}, [False] * 4)],
)
def test_only_masks_spend_rounds_on_probes(settings, expected):
    with Trainer(tiny("flat", {"curriculum.name": "mega"} | settings)) as trainer:
        metrics = trainer.train()["metrics"]
        assert probes(trainer) == expected
    assert ("train/unit_success/0" in metrics) == bool(settings)


@pytest.mark.parametrize(("name", "bandwidth"), [("omega", 0.5), ("skew-fit", 0.1), (None, None)])
def test_naming_another_curriculum_drops_the_options_of_the_first(name, bandwidth):
    saved = tiny("flat", {"curriculum": {"name": "omega", "options": {"bandwidth": 0.5}}}).model_dump(mode="json")
    assert load_config(saved, {"curriculum.name": name}).curriculum.options.get("bandwidth") == bandwidth


def test_two_sources_of_masks_are_refused():
    with pytest.raises(UserError, match="Keep one"):
        tiny("flat", MASKS | {"curriculum.name": "learning-progress"})


def test_replay_under_other_masks_and_for_the_tasks_goals():
    def drawn(**replay):
        settings = {f"levels.0.replay.{key}": value for key, value in replay.items()}
        with Trainer(
            tiny("flat", MASKS | {"curriculum.name": "mega", "curriculum.rates_from": "training"} | settings)
        ) as trainer:
            trainer.train()
            replay = trainer.loop.levels[0].replay
        stored, rows = replay.buffer.since(0), replay.sample(1, 4000, np.random.default_rng(0))
        own = dict(zip(map(bytes, stored["actions"]), stored["mask"], strict=True))
        masks = rows.goal[0] == rows.next_goal[0]  # a masked dimension moves with the agent
        return stored, rows.goal[0], masks, np.array([own[bytes(action)] for action in rows.action[0]])

    _, _, masks, own = drawn(full_goal_share=0.7)
    assert masks[~own.all(1)].all(1).mean() == pytest.approx(0.7, abs=0.06)
    _, _, masks, own = drawn(other_mask_share=1)
    assert (~masks & own).any()
    stored, goals, _, _ = drawn(full_goal_share=1, relabel={"task": 1})
    assert set(map(bytes, goals)) == set(map(bytes, stored["task_goal"])) != set(map(bytes, stored["goal"]))
    with pytest.raises(UserError, match="add up to 1"):
        drawn(full_goal_share=0.7, other_mask_share=0.4)


class Thread:
    """One of two ranks."""

    size = 2

    def __init__(self, rank, table, barrier):
        self.rank, self.table, self.barrier = rank, table, barrier

    def gather(self, state):
        self.table[self.rank] = pack(state)
        self.barrier.wait(60)
        states = [unpack(each) for each in self.table]
        self.barrier.wait(60)
        return states

    def mean(self, vector):
        return np.mean(self.gather(vector), 0)


@pytest.mark.parametrize("mode", ["weights", "pipeline"])
def test_ranks_hold_the_same_curriculum(mode):
    config, shared = (
        tiny("flat", {"curriculum.name": "omega", "distributed.mode": mode}),
        ([0, 0], threading.Barrier(2)),
    )
    with ThreadPoolExecutor(2) as pool:
        trainers = list(pool.map(lambda rank: finish(Trainer(config, communicator=Thread(rank, *shared))), (0, 1)))
    first, second = (trainer.worker.curriculum.get_state() for trainer in trainers)
    np.testing.assert_equal(first, second)
    assert first["memory"]["counts"][2] == trainers[0].loop.env_steps


def test_the_report_shows_the_chosen_goals(tmp_path):
    finish(Trainer(tiny("flat", {"curriculum.name": "mega"}), tmp_path))
    plots = Plotter(group_runs(find_runs([tmp_path])), Canvas()).curriculum()
    *curves, picture = (plot for plot in plots if plot.files)
    assert (len(curves), picture.name) == (3, "chosen-goals-tiny_runs:Walk-v0")
    assert len(picture.files["csv"].splitlines()) == 1 + int(progress(tmp_path)[-1]["train/rollouts"])


def with_a_gap(**settings):
    level = {"learner": None, "goal": {"gaps": [[0, 1]]}, "options": {"hidden": [8]}}
    short = {"total_steps": 400, "rollout_batch_size": 2, "evaluation": {"episodes": 1}}
    return load_config({"env": {"id": "Magnet-v0", "effector": [0, 1]}, "levels": [level]} | short | settings)


@pytest.mark.parametrize("name", [name for _, name in CASES])
def test_goals_are_chosen_and_valued_without_their_gaps(name):
    with Trainer(with_a_gap(curriculum={"name": name})) as trainer:
        trainer.train()
        curriculum, (batch,) = trainer.worker.curriculum, trainer.worker.generate_rollouts()
    assert curriculum.achieved.shape[1] == curriculum.goal_space.size == 2
    assert not batch["goal"][:, 2:].any() and not batch["mask"][:, 2:].any()
    acted_by = trainer.worker.policy.values(batch["obs"], np.hstack([batch["goal"][:, :2], gaps(batch["obs"])]), 1)
    np.testing.assert_allclose(curriculum.values(batch["obs"], batch["goal"][:, None, :2])[0, :, 0], acted_by[0], 1e-4)


def gaps(states):
    return states[:, 2:4] - states[:, :2]


def test_the_report_shows_success_under_the_masks_beside_that_at_the_whole_goal(tmp_path):
    finish(Trainer(with_a_gap(curriculum={"name": "relay"}), tmp_path))
    plots = Plotter(group_runs(find_runs([tmp_path])), Canvas()).levels()
    assert {"train/success_rate", "train/masked_success_rate"} <= {plot.name for plot in plots if plot.files}


def test_the_report_shows_each_unit_by_name_and_a_gaps_success_beside_probes(tmp_path):
    finish(Trainer(with_a_gap(curriculum={"name": "relay", "units": "groups"}), tmp_path))
    plots = [plot for plot in Plotter(group_runs(find_runs([tmp_path])), Canvas()).curriculum() if plot.files]
    assert [plot.name for plot in plots] == ["unit_drawn-Magnet-v0", "unit_success-Magnet-v0"]
    for plot in plots:
        assert (
            b"unit 0: dimensions 0, 1" in plot.files["csv"] and b"unit 1: gap to dimensions 0, 1" in plot.files["csv"]
        )


@pytest.mark.parametrize(
    ("name", "stored", "kept"),
    [
        ("skew-fit", {}, {"roaming": 0}),
        ("mega", {"roaming": 0.1}, {"roaming": 0.1}),
        (
            "hgg",
            {"start_weight": 3, "lipschitz": 5},
            {"roaming": 0, "normalise": False, "trajectories": 32, "least_move": 0},
        ),
    ],
)
def test_a_stored_run_keeps_the_rules_that_it_had(name, stored, kept):
    old = {"env": {"id": "X"}, "levels": [{}], "rollout_batch_size": 8}
    old["curriculum"] = {"name": name, "options": {"bandwidth": 0.1} | stored}
    assert kept.items() <= load_config(upgrade.settings(old, {"format": 1})).curriculum.options.items()


def test_without_a_curriculum_task_goals_are_those_pursued():
    with Trainer(tiny("flat", {"levels.0.replay.relabel": {"task": 1}})) as trainer:
        trainer.train()
    stored = trainer.loop.levels[0].replay.buffer.since(0)
    np.testing.assert_array_equal(stored["task_goal"], stored["goal"])
