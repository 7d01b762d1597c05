"""Data sets of episodes: the format, and the ways in and out. docs/datasets.md explains them."""
