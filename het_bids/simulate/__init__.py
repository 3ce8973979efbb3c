"""Cohorts and scans with known truth."""
