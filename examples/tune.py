"""Tunes a learning rate with Optuna, which ends the trials that lag behind: `python tune.py`."""

import optuna

import hrl_rollout


def objective(trial, preset="fetch-reach"):
    def prune_if_behind(row):
        if "test/success_rate" in row:
            trial.report(row["test/success_rate"], step=row["iteration"])
            if trial.should_prune():
                raise optuna.TrialPruned

    rate = trial.suggest_float("learning_rate", 1e-5, 1e-2, log=True)
    run = hrl_rollout.train(preset, {"levels.0.learner.learning_rate": rate}, logger=prune_if_behind, quiet=True)
    trial.set_user_attr("run", str(run))
    return hrl_rollout.evaluate(run)["success_rate"]


if __name__ == "__main__":
    study = optuna.create_study(direction="maximize", pruner=optuna.pruners.MedianPruner(n_startup_trials=3))
    study.optimize(objective, n_trials=12)
    print(study.best_params, study.best_trial.user_attrs["run"])
