"""Everything that touches a simulator."""
