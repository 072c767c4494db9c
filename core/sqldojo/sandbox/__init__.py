"""Runs untrusted SQL in worker processes, within limits."""
