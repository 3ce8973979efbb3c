"""Regional MRI measures and HET scores for MSA against Parkinson's disease."""
