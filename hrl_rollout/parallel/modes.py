"""The sync strategy behind each `distributed.mode`."""

from hrl_rollout.parallel.loop import Loop
from hrl_rollout.parallel.roles import Roles
from hrl_rollout.parallel.sync import AverageGradients, AverageWeights, Pipeline, SplitLevels, Sync

_MODES: dict[str, type[Sync]] = {
    "weights": AverageWeights,
    "gradients": AverageGradients,
    "levels": SplitLevels,
    "pipeline": Pipeline,
    "roles": Roles,
}


def sync_for(loop: Loop) -> Sync:
    return (_MODES[loop.config.distributed.mode] if loop.communicator.size > 1 else Sync)(loop)
