"""The protocols, and the records that cross them."""
