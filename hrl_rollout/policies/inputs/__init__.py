"""What a network sees: features of the state and the goal, pictures, and their scaling."""
