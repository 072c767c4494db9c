"""Reads a reference with sqlglot. Only generation imports it, so warm workers never pay for it."""
