"""The run folder: checkpoints, logs, and loading what they hold."""
