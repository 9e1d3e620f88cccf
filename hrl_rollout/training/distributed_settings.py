"""What a config says about MPI."""

from typing import Literal

from hrl_rollout.core.settings import Settings


class DistributedSettings(Settings):
    mode: Literal["weights", "gradients", "levels", "pipeline"] = "weights"
    """Who collects and who learns; `docs/mpi.md` compares them. One process ignores it."""
