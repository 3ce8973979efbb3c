"""BIDS discovery, clinical tables, other tools' outputs and our derivatives."""
