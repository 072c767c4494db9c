"""Playing an episode at a terminal, under any rules."""
