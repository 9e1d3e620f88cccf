"""Ranks: their communicator, their launcher, and how they share the work. The only package that imports mpi4py."""
