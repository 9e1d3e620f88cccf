"""Healthy ranks. `on_four_ranks.py` does the training, once, and these tests judge what each rank saw."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from processes import mpiexec, run
from tiny_runs import finish, progress

from hrl_rollout import Trainer
from hrl_rollout.core.runtime.packing import pack, unpack

MODES = ["weights", "overlap", "levels", "pipeline"]  # only a real learner tells `gradients` from `weights`


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "four-ranks"  # one for all workers
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            folder.mkdir()
            _, output = run([*mpiexec(4), sys.executable, Path(__file__).with_name("on_four_ranks.py")], folder)
            (folder / "output").write_text(output)
    assert len(list(folder.glob("rank-*.npz"))) == 4, (folder / "output").read_text()
    return folder


@pytest.fixture(scope="module")
def seen(folder: Path):
    """What the ranks that took part in something saw of it, in rank order."""
    ranks = [unpack((folder / f"rank-{rank}.npz").read_bytes()) for rank in range(4)]
    return lambda name: [rank[name] for rank in ranks if name in rank]


def test_collectives_give_every_rank_the_same_answer(seen) -> None:
    for nothing, second in seen("gather"):
        assert (nothing, second["rank"]) == (None, 1)
        np.testing.assert_array_equal(second["rows"], np.arange(100_000))
    assert [mean.tolist() for mean in seen("mean")] == [[1.5, 1.0]] * 4


def test_ranks_leave_the_cores_to_each_other(seen) -> None:
    assert sum(seen("cpu_s_waiting")) < 0.5  # while three of them waited for a second
    assert max(seen("threads")) <= max(os.cpu_count() // 4, 1)  # the config asked for 64


@pytest.mark.parametrize("name", [*(f"{m}/{n}" for m in MODES for n in (2, 4)), "ddpg/gradients/2", "ddpg/weights/2"])
def test_ranks_stay_identical_although_episode_lengths_differ(seen, name: str) -> None:
    ranks = seen(name)
    assert len(ranks) == int(name[-1])
    assert len({tuple(rank["own_steps"]) for rank in ranks}) > 1
    for rank in ranks:
        assert rank["changed"]
        assert rank["env_steps"] == sum(sum(each["own_steps"]) for each in ranks)
        assert pack(rank["policies"]) == pack(ranks[0]["policies"])  # weights, normalisers and graph
        assert pack(rank["pooled"]) == pack(ranks[0]["pooled"])
        assert rank["metrics"] == ranks[0]["metrics"]


def test_averaged_gradients_equal_one_rank_s_on_the_whole_batch(seen) -> None:
    ranks = seen("averaged")
    alone = ranks[0][1]
    assert len(ranks) == 2
    for averaged, *_ in ranks:
        for network in ("actor", "critic"):
            np.testing.assert_allclose(averaged["mean"][network], alone["mean"][network], rtol=1e-3, atol=1e-6)
        np.testing.assert_allclose(*(each["policy"]["normaliser"]["moments"] for each in (averaged, alone)))


@pytest.mark.parametrize("mode", MODES)
def test_every_synchronous_mode_repeats_and_resumes_exactly(folder: Path, mode: str) -> None:
    rows = progress(folder / f"{mode}-2")
    assert len(rows) == 2
    assert progress(folder / f"{mode}-resumed")[:2] == rows
    assert {row["test/rollouts"] for row in rows} == {"3"}  # shared out, and pooled
    assert "policies differ" not in (folder / "output").read_text()


def test_ranks_that_overlap_act_with_older_weights(folder: Path) -> None:
    assert progress(folder / "overlap-2") != progress(folder / "weights-2")


def test_who_collects_and_who_learns(seen) -> None:
    assert [bool(rank["own_steps"]) for rank in seen("pipeline/4")] == [False, True, True, True]
    assert [rank["has_learner"] for rank in seen("pipeline/4")] == [True, False, False, False]
    assert [rank["has_learner"] for rank in seen("levels/4")] == [True, True, False, False]


def test_every_rank_hears_of_a_refused_folder(seen) -> None:
    assert ["already holds a run" in message for message in seen("refusal")] == [True] * 4


def test_a_run_resumes_on_more_ranks(folder: Path, seen) -> None:
    ranks, rows = seen("more_ranks"), progress(folder / "weights-resumed")
    assert ranks[0]["env_steps"] == int(rows[1]["env_steps"]) + sum(sum(rank["own_steps"]) for rank in ranks) >= 240
    assert len({pack(rank["policies"]) for rank in ranks}) == 1
    assert json.loads((folder / "weights-resumed/meta.json").read_text())["ranks"] == 4


@pytest.mark.parametrize("name", ["levels-4", "roles-flat"])
def test_a_run_of_several_ranks_resumes_in_one_process(folder: Path, tmp_path: Path, name: str) -> None:
    before = progress(shutil.copytree(folder / name, tmp_path / "run"))
    trainer = Trainer.resume(tmp_path / "run", [f"total_steps={int(before[-1]['env_steps']) + 1}"])
    assert trainer.loop.levels[-1].replay.buffer.end == trainer.loop.env_steps  # a row for every step
    finish(trainer)
    assert progress(tmp_path / "run")[:-1] == before


ROLES = pytest.mark.parametrize(("agent", "shards"), [("flat", 2), ("hierarchy", 1)])


@ROLES
def test_samplers_send_batches_to_replay_and_only_counts_to_the_learner(seen, agent: str, shards: int) -> None:
    ranks = seen(f"roles/{agent}")
    assert [bool(rank["own_steps"]) for rank in ranks] == [number > shards for number in range(4)]
    for sampler in ranks[1 + shards :]:
        assert {to for to, kind, _ in sampler["sent"] if kind == "batch"} == set(range(1, 1 + shards))
        reports = [[kind, keys] for to, kind, keys in sampler["sent"] if to == 0]
        assert reports == [["steps", ["agent_steps", "env_steps"]]] * len(sampler["own_steps"])
    assert ranks[0]["env_steps"] == ranks[0]["agent_steps"] == sum(sum(rank["own_steps"]) for rank in ranks)


@ROLES
def test_replay_ranks_hold_every_row_once_and_forward_only_what_is_needed(seen, agent: str, shards: int) -> None:
    ranks = seen(f"roles/{agent}")
    assert [bool(rank["stored"]) for rank in ranks] == [1 <= number <= shards for number in range(4)]
    assert sum(len(rank["stored"]) for rank in ranks) == ranks[0]["env_steps"]
    for holder in ranks[1 : 1 + shards]:
        assert any(kind.startswith("drawn") for _, kind, _ in holder["sent"])
        assert {rows for _, kind, rows in holder["sent"] if kind == "stored"} == {agent == "hierarchy"}
    if agent == "hierarchy":
        assert ranks[0]["metrics"]["train/landmarks"] > 3
        assert "train/unit_success/0" in ranks[0]["metrics"]


@ROLES
def test_the_learner_holds_the_ratio_and_publishes_its_weights(seen, agent: str, shards: int) -> None:
    ranks = seen(f"roles/{agent}")
    learner = ranks[0]
    assert [rank["has_learner"] for rank in ranks] == [True, False, False, False]
    assert max(learner["debts"]) < 2  # one call's updates
    assert 0 <= 0.1 * learner["env_steps"] - learner["rows_trained"][-1] / 16 + 1e-6 < 2.001
    for number in range(1 + shards, 4):
        kinds = [kind for to, kind, _ in learner["sent"] if to == number and kind != "rest"]
        assert kinds == ["weights", "ticket"] * len(ranks[number]["own_steps"])
    assert learner["changed"]
    assert len({pack(rank["policies"]) for rank in ranks}) == 1
    assert learner["metrics"]["train/rollouts"] == 2 * sum(len(rank["own_steps"]) for rank in ranks)


@ROLES
def test_roles_stop_and_resume_also_on_other_replay_ranks(seen, agent: str, shards: int) -> None:
    ranks = seen(f"roles/{agent}")
    assert [rank["restored"] for rank in ranks] == [rank["saved"] for rank in ranks]
    assert [bool(rank["dealt"]) for rank in ranks] == [1 <= number <= 3 - shards for number in range(4)]
    dealt = sorted(row for rank in ranks for row in rank["dealt"])
    assert dealt == sorted(row for rank in ranks for row in rank["stored"])
    assert all(rank["env_steps"] < rank["stopped_at"] < 560 <= rank["ended_at"] for rank in ranks)


def test_roles_on_too_few_ranks_are_refused(seen) -> None:
    assert ["needs 3 ranks or more" in message for message in seen("roles/2")] == [True] * 4
