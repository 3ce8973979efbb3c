"""Region names, label values and sets, and where the atlases are."""
