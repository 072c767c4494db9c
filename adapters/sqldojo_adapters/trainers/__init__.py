"""Adapters for training libraries: `trl` and `skyrl`. All of them in one process share one worker pool."""
