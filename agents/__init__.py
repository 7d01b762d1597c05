"""Agents, one to a file. docs/extending.md shows how to add one."""

from arcbase import compat as compat  # Importing it lets the old module names be found.
