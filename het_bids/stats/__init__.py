"""Statistics on scores: AUC, effect sizes, change and comparators."""
