"""Figures for the docs. Run them alone on the machine: `nox -s benchmarks -- --shared=DIR [NAME ...]`."""
