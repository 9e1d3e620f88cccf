"""Whether an environment keeps the goal contract, in plain words."""
