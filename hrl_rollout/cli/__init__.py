"""The `hrl-rollout` command."""
