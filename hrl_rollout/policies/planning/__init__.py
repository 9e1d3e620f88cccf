"""Symbolic planning as a level (Eppe, Nguyen and Wermter, arXiv:1905.09683)."""
