"""A helper module, which `remote_envs.Gusty` imports in mid-episode."""

from types import SimpleNamespace

TODAY = SimpleNamespace(wind=0.0)
