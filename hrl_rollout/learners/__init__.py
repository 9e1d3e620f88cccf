"""How a level learns. The only package that imports TensorFlow."""
