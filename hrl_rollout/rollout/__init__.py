"""The nested worker, which collects and counts."""
