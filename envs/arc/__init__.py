"""The ARC environment."""
