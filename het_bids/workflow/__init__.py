"""Wiring: each step is paths in, one call, paths out."""
