"""Where a policy that another run trained is kept."""

from pathlib import Path

from hrl_rollout.core.settings import Index, Settings


class InitFrom(Settings):
    run: str
    """The folder of a saved run. `{seed}` in it stands for the new run's seed."""
    level: Index
    """Which of its levels, 0 being the top."""

    def folder(self, seed: int) -> Path:
        return Path(self.run.replace("{seed}", str(seed)))
