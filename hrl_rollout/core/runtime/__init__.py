"""What a run needs of its process: finding and telling apart code, memory, patience, and state as bytes."""
