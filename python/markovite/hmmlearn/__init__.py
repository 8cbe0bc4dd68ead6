"""hmmlearn's interface on Markovite's kernels."""
