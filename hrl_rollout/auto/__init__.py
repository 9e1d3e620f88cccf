"""Settings without tuning: what a few episodes show of a task, and the rules that follow from that."""
