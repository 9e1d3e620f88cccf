"""What a config says about MPI."""

from typing import Literal

from hrl_rollout.core.settings import Count, Settings


class DistributedSettings(Settings):
    mode: Literal["weights", "gradients", "levels", "pipeline", "roles"] = "weights"
    """Who collects and who learns; `docs/mpi.md` compares them. One process ignores it."""
    replay_ranks: Count = 1
    """Under `roles`: the ranks that share the replay. Rank 0 learns, and the rest collect."""
