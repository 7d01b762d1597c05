"""Lays out the pages of results/."""
