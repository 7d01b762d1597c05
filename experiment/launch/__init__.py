"""Composes configs, and starts runs: alone, in sweeps and on several hosts."""
