"""Grades a stream of JSON lines, on this machine or over a Ray cluster."""
