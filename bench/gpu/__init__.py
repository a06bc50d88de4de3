"""Proves and times the CUDA back end on a machine that has a GPU, PyTorch and no network."""
