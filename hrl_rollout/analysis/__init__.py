"""Sweeps, statistics, reports and pictures."""
