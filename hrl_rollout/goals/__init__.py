"""Goal spaces found by measuring, and curricula."""
