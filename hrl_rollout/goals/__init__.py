"""Goal spaces found by probing, and the goal-mask curriculum."""
