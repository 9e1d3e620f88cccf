"""What the commands do, as Python calls. Slow imports wait until a call needs them."""
