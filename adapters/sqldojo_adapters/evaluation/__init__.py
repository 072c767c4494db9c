"""Plays a pack with a policy, and reports on episode logs. docs/evaluation.md is the manual."""
