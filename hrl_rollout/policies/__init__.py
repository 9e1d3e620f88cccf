"""How a level acts. NumPy only."""
