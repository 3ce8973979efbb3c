"""Command lines: arguments in, frozen settings and exit codes out."""
