"""Making environments, and what other people's need that no general rule covers."""
