"""A saved run at work: as a still, as a video, or live in a window."""
