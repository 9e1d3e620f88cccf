"""Curricula that choose the top level's goals in training. Those that mask them are in `goals`."""
