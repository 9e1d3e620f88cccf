"""Simulators in other processes."""
