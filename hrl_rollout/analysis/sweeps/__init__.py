"""`sweep`: a grid of settings and seeds, trained and scored."""
