"""From a config to a saved run."""
