"""Agents, one to a file. docs/extending.md shows how to add one."""
