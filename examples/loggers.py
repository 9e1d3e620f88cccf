"""A run's metrics in MLflow or Weights & Biases, on the local disk. Neither is allowed to use the network.

From this folder:

    hrl-rollout train fetch-reach callbacks=loggers:ToMlflow      # pip install mlflow-skinny alembic
    hrl-rollout train fetch-reach callbacks=loggers:ToWandb       # pip install wandb
"""

import os

from hrl_rollout import Callbacks

os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "WANDB_ERROR_REPORTING": "false", "WANDB_MODE": "offline"}


def progress(row):
    """The step that TensorBoard shows too: updates from a dataset alone, and then simulator steps."""
    return row.get("offline_updates", 0) + row["env_steps"]


class ToMlflow(Callbacks):
    def on_train_result(self, *, trainer, result):
        import mlflow

        if result["iterations_since_restore"] == 1:
            mlflow.set_tracking_uri("sqlite:///mlflow.db")
            mlflow.start_run()
            mlflow.log_params(result["config"])
        mlflow.log_metrics(result["metrics"], step=progress(result["metrics"]))
        if trainer.done:
            mlflow.end_run()


class ToWandb(Callbacks):
    def on_train_result(self, *, trainer, result):
        import wandb

        if result["iterations_since_restore"] == 1:
            private = wandb.Settings(
                x_disable_stats=True, x_disable_meta=True, x_disable_machine_info=True, console="off"
            )
            self.run = wandb.init(project="hrl-rollout", config=result["config"], settings=private)
            self.run.define_metric("*", step_metric="progress")
        self.run.log(result["metrics"] | {"progress": progress(result["metrics"])})
        if trainer.done:
            self.run.finish()
