"""Stored episodes: reading and writing them, and learning from them at every level."""
