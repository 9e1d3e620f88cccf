import pytest

from hrl_rollout.analysis.sweeps.planning import plan
from hrl_rollout.core.errors import UserError


def planned(tmp_path, text):
    (tmp_path / "sweep.yaml").write_text(text, encoding="utf-8")
    return plan(tmp_path / "sweep.yaml")


def test_cases_grid_and_seeds_multiply(tmp_path):
    (tmp_path / "own.yaml").write_text("env: {id: Own-v0}\nlevels: [{policy: random}]")
    jobs = planned(
        tmp_path,
        """
        base: her
        set: {total_steps: 1e3, history_len: 7}
        cases:
          preset:
          file: {base: own.yaml, total_steps: 2_000}
        grid: {levels.0.noise_eps: [0.1, 0.3]}
        seeds: [4, 5]
        """,
    )
    assert [(job.config.seed, job.config.env.id, job.config.total_steps) for job in jobs[::2]] == [
        (seed, *case) for seed in (4, 5) for case in (("FetchReach-v4", 1000), ("Own-v0", 2000))
    ]
    assert [job.config.levels[0].noise_eps for job in jobs] == [0.1, 0.3] * 4
    assert {job.config.history_len for job in jobs} == {7}
    assert jobs[-1].folder.as_posix() == "file_levels.0.noise_eps=0.3/seed-5"


def test_any_name_gets_a_folder_of_its_own_inside_the_sweep(tmp_path):
    names = ["../up", "..", "/root", "a/b", "a:b", "β", "γ", "x" * 300]
    jobs = planned(tmp_path, f"base: her\ncases: { ({name: {} for name in names}) }")
    assert [job.case for job in jobs] == names
    assert len({job.folder for job in jobs}) == len(names)
    assert all(len(job.folder.parts) == 2 and job.folder.parts[0][0].isalnum() for job in jobs)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("base: her\nseed: [1]", "Did you mean 'seeds'"),
        ("base: her\nseeds: 3", r"list them, as in \[0, 1, 2\]"),
        ("base: her\nseeds: [1, 1]", "listed twice"),
        ("base: her\nseeds: []", "at least 1"),
        ("base: her\nseeds: [4294967296]", "less than"),
        ("base: her\ngrid: {seed: [1, 2]}", "under `seeds`"),
        ("base: her\ngrid: {total_steps: 5}", "grid.total_steps.*list"),
        ("base: her\ngrid: {total_steps: []}", "at least 1"),
        ("base: her\ngrid: {total_steps: [1000, 1e3]}", "same settings"),
        ("base: her\ngrid: {total_steps: [5, -1]}", "in total_steps=-1: total_steps"),
        ("base: her\ngrid: {threads: [1]}\nset: {threads: 2}", "in both"),
        ("base: her\ncases: {a: {}, b: {total_step: 5}}", "in b: .*Did you mean 'total_steps'"),
        ("base: her\ncases: {a: {}, A: {}}", "share a folder"),
        ("cases: {a: {base: her}, b: {}}", "cases.b.base"),
        ("base: hre", "Did you mean 'her'"),
        ("base: her\ngrid:\n" + "".join(f"  k{n}: [1, 2]\n" for n in range(64)), "more than 1,000 runs"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        planned(tmp_path, text)
