"""Ships the top-level `configs/` inside the package. All else is in pyproject.toml."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["hrl_rollout*"]), "hrl_rollout.configs"],
    package_dir={"hrl_rollout": "hrl_rollout", "hrl_rollout.configs": "configs"},
)
