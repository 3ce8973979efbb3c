"""Fitting the segmenter. The only importer of PyTorch."""
