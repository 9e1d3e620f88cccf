"""What a config says about stored episodes to learn from."""

from typing import Self

from pydantic import Field, model_validator

from hrl_rollout.core.settings import Index, NonNegative, Settings, Share


class DatasetSettings(Settings):
    path: str | None = Field(default=None, min_length=1)
    """An `.npz` or HDF5 file, or the folder or id of a Minari dataset on this machine. `collect` writes one."""
    updates: Index = Field(default=0, le=10**10)
    """Updates that each level makes before the first simulator step. With `total_steps=0` that is the whole run."""
    share: Share = 0.25
    """The share of each later batch that comes from the dataset."""
    cloning: NonNegative = 1.0
    """DDPG, SAC: weight of the squared distance from the dataset's actions. After the first simulator step it counts
    only where the critic prefers them."""

    @model_validator(mode="after")
    def _has_a_path(self) -> Self:
        if self.updates and not self.path:
            raise ValueError("updates need a dataset.path to learn from.")
        return self
