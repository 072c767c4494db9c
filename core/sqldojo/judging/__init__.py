"""Decides whether a candidate query is correct."""
