"""One or many simulators as slots, vector and multi-agent environments included, and layers over them."""
