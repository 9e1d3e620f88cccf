"""`train`, `evaluate` and `report` as Python calls, for scripts and notebooks."""
