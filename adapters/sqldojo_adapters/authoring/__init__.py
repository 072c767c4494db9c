"""Making packs and checking them."""
