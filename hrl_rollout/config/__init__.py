"""Every setting: the models, and how a preset, a file and overrides become one config."""
