"""Stored facts, and the hindsight that turns them into training rows."""
