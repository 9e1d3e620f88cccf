"""The worked examples in experiments/."""

from pathlib import Path

import pytest

from hrl_rollout import Trainer, check_train_results, load_config
from hrl_rollout.analysis.sweeps.planning import plan

EXPERIMENTS = Path(__file__).parents[1] / "experiments"


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(EXPERIMENTS)


def test_the_sampled_cost_of_the_optimal_gain_is_the_riccati_solution():
    import lqg

    cost, error = lqg.sampled_cost(lqg.OPTIMAL_GAIN, 2000)
    assert abs(cost - lqg.RICCATI_COST) < 2 * error
    assert lqg.sampled_cost(0.3 * lqg.OPTIMAL_GAIN, 2000)[0] > lqg.RICCATI_COST + 5 * error


def test_dqn_and_ppo_learn_side_by_side():
    import cartpole_team

    with Trainer(load_config(cartpole_team.CONFIG, {"total_steps": 6000, "history_len": 16})) as trainer:
        while not trainer.done:
            result = check_train_results(trainer.train())
    assert set(result["info"]["learner"]) == {"dqn", "ppo"}
    assert min(result["policy_reward_mean"].values()) > 50  # chance gives 22
    assert result["agent_timesteps_total"] > 2 * result["timesteps_total"]


@pytest.mark.parametrize("study", sorted(EXPERIMENTS.glob("*.yaml")), ids=lambda path: path.stem)
def test_every_study_is_a_valid_sweep_of_three_seeds(study):
    assert len({job.config.seed for job in plan(study)}) == 3
