"""One Gymnasium environment under the goal contract: what is measured of it, its reward, and the checks."""
