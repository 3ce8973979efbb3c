"""Sampling and non-linear registration, for anatomy and diffusion alike."""
