"""The hierarchical patch network: its geometry, its weights and prediction."""
