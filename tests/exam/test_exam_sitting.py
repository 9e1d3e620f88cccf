"""The exam from its commands to its result files."""

import shutil
import subprocess

import gymnasium
import pytest

from exam.claims import Paper
from exam.results import Results, clean_commit
from exam.running import Sitting
from exam.scoring import episode
from exam.tasks import points
from hrl_rollout.config.yaml_text import dump_yaml
from hrl_rollout.core.errors import UserError

STRAIGHT = "her env.id=exam.tasks.points:Puddle-v0 'levels=[{policy: toys:Straight}]' steps_per_iteration=60"
CLAIMS = {
    "straight": {"train": STRAIGHT, "seeds": [200], "budget": 600, "to_90": True},
    "again": {"same_as": "straight"},
    "broken": {"train": "her no_such_key=1", "seeds": [200]},
    "rare": {"train": "her", "needs": "not_installed"},
}


def test_a_sitting_scores_its_runs_and_the_next_goes_on_without_their_folders(tmp_path, capsys):
    file = {"sections": {"toys": {"title": "Toys", "claims": CLAIMS}}, "installs": {"not_installed": "pip install it"}}
    (tmp_path / "claims.yaml").write_text(dump_yaml(file))
    paper = Paper(tmp_path / "claims.yaml")
    results = Results(paper, tmp_path / "results")
    Sitting(results, "aaaaaaa", tmp_path).run(paper.select(["straight", "again"]), at_once=1)
    assert capsys.readouterr().out.count("hrl-rollout train") == 1
    (first,) = results.of(paper.claims["again"]).values()
    assert (first.error, first.best.success, first.best.episode_steps, first.steps) == (None, 1, 30, 60)
    assert first.tests == ((0, 1, 100), (60, 1, 100))
    assert first.best == first.last and 4 < first.best.cost < 8  # the widest crossing takes about 7 steps
    assert first.cpu_s > 0 and first.memory_mb > 10

    shutil.rmtree(tmp_path / "runs")
    Sitting(results, "bbbbbbb", tmp_path).run(paper.select([]), at_once=1)
    printed = capsys.readouterr().out
    assert "straight" not in printed and "Cannot run rare without not_installed: pip install it" in printed
    assert results.of(paper.claims["straight"]) == {200: first}
    assert "status 2" in results.of(paper.claims["broken"])[200].error


class Passer:
    """Goes right, whatever the goal."""

    def reset(self, seed, goal):
        pass

    def act(self, observation):
        assert "achieved_goal" not in observation
        return [1, 0]


@pytest.mark.parametrize(("key", "expected"), [("is_success", (False, 0, 30)), ("success", (True, 0, 3))])
def test_passing_the_goal_counts_only_where_the_environment_tells_of_arrivals(key, expected):
    class Passed(gymnasium.Wrapper):
        def reset(self, **kwargs):
            start = self.env.reset(**kwargs)
            self.unwrapped.position[:], self.unwrapped.goal[:] = (0, 0), (0.45, 0)
            return start

        def step(self, action):
            *outcome, info = self.env.step(action)
            return *outcome, {key: info["is_success"]}

    env = Passed(gymnasium.wrappers.TimeLimit(points.Point(), 30))
    assert episode(Passer(), env, 0, hidden=("achieved_goal",)) == expected


def test_a_changed_package_is_refused_and_other_commits_do_not_count(tmp_path):
    def commit(name):
        (tmp_path / name).write_text("")
        for words in (["add", name], ["-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-m", name]):
            subprocess.run(["git", *words], cwd=tmp_path, check=True)
        return clean_commit(tmp_path)

    subprocess.run(["git", "init", tmp_path], check=True)
    (tmp_path / "hrl_rollout").mkdir()
    assert commit("hrl_rollout/a.py") == commit("README.md") != commit("hrl_rollout/b.py")
    (tmp_path / "hrl_rollout/a.py").write_text("changed")
    with pytest.raises(UserError, match=r"hrl_rollout/a\.py"):
        clean_commit(tmp_path)
