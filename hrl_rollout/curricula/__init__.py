"""Choosing the top level's goals in training, and masking them."""
