"""How the arrays of an observation become a state: pictures, and entries that only training may use."""
