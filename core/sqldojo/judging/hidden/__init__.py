"""Makes hidden databases, and chooses among them."""
